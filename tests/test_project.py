"""What an installed copy holds."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ["scheduler", "debugger", "ui"]


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent for top in (*LAYERS, "samples") for path in (ROOT / top).rglob("__init__.py")]
    assert {*listed} == {
        "stackthreads",
        *(".".join(["stackthreads", *f.relative_to(ROOT).parts]) for f in folders),
    }


def test_a_wheel_debugs_its_own_sample_outside_the_checkout(tmp_path):
    unwanted = shutil.ignore_patterns(".*", "tests", "build", "_built", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, tmp_path / "source", ignore=unwanted)
    site = tmp_path / "site-packages"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    plain = {**os.environ, "STACKTHREADS_COMPILED": "0"}  # `.ci/run` installs a compiled one
    subprocess.run([*install, "--target", site, tmp_path / "source"], check=True, timeout=100, env=plain)
    package = site / "stackthreads"
    assert (package / "py.typed").exists() and list(package.rglob("*.tcss"))
    command = [sys.executable, site / "bin" / "stdb", "--batch", "-ex", "start", "-ex", "step 2"]
    where = ["-ex", "print future.__code__.co_filename", package / "samples" / "blocking.py"]
    shown = subprocess.check_output([*command, *where], cwd=tmp_path, env={"PYTHONPATH": site}, text=True)
    assert "greeter at blocking.py" in shown and str(package) in shown

"""The layout's rules, and what an installed copy holds."""

import ast
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["scheduler", "debugger", "ui"]


def imported(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name.partition(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) + 1 - node.level]] if node.level else []
            for alias in node.names:
                yield bool(node.level), [*base, *filter(None, (node.module or "").split(".")), alias.name][0]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in (ROOT / layer).rglob("*.py"):
        for relative, name in imported(path):
            assert name in allowed if relative else name != "stackthreads", path
            assert layer == "ui" or name not in ("textual", "rich", "prompt_toolkit"), path


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent for top in (*LAYERS, "samples") for path in (ROOT / top).rglob("__init__.py")]
    assert {*listed} == {
        "stackthreads",
        *(".".join(["stackthreads", *f.relative_to(ROOT).parts]) for f in folders),
    }


def test_a_wheel_debugs_its_own_sample_outside_the_checkout(tmp_path):
    unwanted = shutil.ignore_patterns(".*", "tests", "build", "*.egg-info", "__pycache__")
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
    subprocess.run([*install, "--target", site, tmp_path / "source"], check=True, timeout=100)
    package = site / "stackthreads"
    assert (package / "py.typed").exists() and list(package.rglob("*.tcss"))
    command = [sys.executable, site / "bin" / "stdb", "--batch", "-ex", "start", "-ex", "step 2"]
    where = ["-ex", "print future.__code__.co_filename", package / "samples" / "blocking.py"]
    shown = subprocess.check_output([*command, *where], cwd=tmp_path, env={"PYTHONPATH": site}, text=True)
    assert "greeter at blocking.py" in shown and str(package) in shown

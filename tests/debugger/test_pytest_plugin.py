"""The plugin is loaded by every run of pytest beside us, so it must suit them all."""

import os
import subprocess
import sys

import pytest
from debugger_kit import SAMPLES, STDB

THEIR_TESTS = f"""
import pytest

def test_unrelated():
    assert sum([1, 2]) == 3

def test_fixture(stdb):
    assert stdb({str(SAMPLES / "fib.py")!r}).start().function == "elsewhere"

@pytest.mark.explore(runs=2)
async def test_marker():
    from stackthreads import this_node
    assert this_node() == 0
"""
PLUGIN = ["-p", "stackthreads.debugger.pytest_plugin"]


def output_of(*command, cwd, **variables):
    env = {**os.environ, **variables}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=100)
    return done.stdout + done.stderr


@pytest.mark.skipif(
    "STDB_TEST_OLD_PYTEST" not in os.environ,
    reason="set STDB_TEST_OLD_PYTEST to a folder that holds pytest 6.2.5, as .ci/run does",
)
def test_an_old_pytest_and_pluggy(write, tmp_path):
    write(THEIR_TESTS, "test_theirs.py")
    old = {"PYTHONPATH": os.environ["STDB_TEST_OLD_PYTEST"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    out = output_of(sys.executable, "-m", "pytest", "--assert=plain", *PLUGIN, cwd=tmp_path, **old)
    assert "pytest-6.2.5" in out and "pluggy-0.13.1" in out
    assert "1 failed, 2 passed" in out and "stdb transcript" in out


def test_on_windows_our_tests_skip_and_the_others_run(write, tmp_path):
    write(THEIR_TESTS, "test_theirs.py")
    write(
        """
        import sys, pytest

        @pytest.fixture(autouse=True)
        def windows(monkeypatch):
            assert "stackthreads.debugger.session" not in sys.modules
            monkeypatch.setattr(sys, "platform", "win32")
        """,
        "conftest.py",
    )
    out = output_of(sys.executable, "-m", "pytest", "-rs", cwd=tmp_path)
    assert "1 passed, 2 skipped" in out and "WSL" in out


def test_pytest_is_debugged_when_warnings_are_errors(write, tmp_path):
    write("[pytest]\nfilterwarnings = error\naddopts = -p no:asyncio\n", "pytest.ini")
    write("def test_it():\n    n = 41\n    assert n == 41\n", "test_strict.py")
    # The record of an ordinary install, by which pytest finds the packages whose asserts it would rewrite.
    write("Name: installed\nVersion: 1\n", "site/installed-1.dist-info/METADATA")
    write("stackthreads/__init__.py,,\n", "site/installed-1.dist-info/RECORD")
    (tmp_path / "site" / "stackthreads").symlink_to(SAMPLES.parent)
    write(
        "[pytest11]\nstackthreads = stackthreads.debugger.pytest_plugin\n",
        "site/installed-1.dist-info/entry_points.txt",
    )
    commands = "-ex", "break test_strict.py:3", "-ex", "run", "-ex", "print n + 1", "-ex", "continue"
    out = output_of(
        *STDB,
        "--batch",
        *commands,
        "-m",
        "pytest",
        "-s",
        "test_strict.py",
        cwd=tmp_path,
        PYTHONPATH=str(tmp_path / "site"),
    )
    assert "\n42\n" in out and "1 passed" in out and "Warning" not in out

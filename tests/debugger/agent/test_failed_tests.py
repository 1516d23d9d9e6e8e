"""`stdb -m pytest` stops where each test fails."""

import subprocess
import sys

import pytest

from stackthreads.debugger import Debugger
from stackthreads.debugger.records import Exit, Stop

SUITE = """
import asyncio
import unittest

import pytest

from stackthreads import Channel, Deadlock, future, run, sleep, touch


async def fails(mark):
    await sleep(0)
    assert mark == "right"  # ours


async def stuck():
    await touch(Channel())  # stuck


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def broken():
    mark = "fixture"
    raise OSError(mark)  # fixture


@pytest.fixture
def broken_later():
    mark = "teardown"
    yield
    raise OSError(mark)  # teardown


def test_passes():
    with pytest.raises(ZeroDivisionError):
        1 / 0
    with pytest.raises(AssertionError):
        run(fails, "wanted")
    with pytest.raises(Deadlock):
        run(stuck)


@pytest.mark.xfail
def test_xfail():
    assert False


@pytest.mark.xfail
def test_xfail_in_our_runtime():
    run(fails, "wanted")


def test_skips():
    pytest.skip()


def test_plain():
    mark = "plain"
    assert mark.upper() == "right"  # plain


def test_fail():
    mark = "fail"
    pytest.fail(mark)  # fail


def test_did_not_raise():
    mark = "raises"
    with pytest.raises(OSError):  # raises
        pass


@pytest.mark.asyncio
async def test_asyncio():
    mark = "asyncio"
    await asyncio.sleep(0)
    assert mark == "right"  # asyncio


@pytest.mark.anyio
async def test_anyio():
    mark = "anyio"
    await asyncio.sleep(0)
    assert mark == "right"  # anyio


def test_ours():
    async def main():
        await touch(future(fails, "ours"))

    run(main)


@pytest.mark.xfail(raises=OSError)
def test_xfail_for_another_error():
    run(fails, "ours")


def test_fixture(broken):
    pass


def test_teardown(broken_later):
    pass


class Case(unittest.TestCase):
    def test_a(self):
        mark = "unittest"
        self.assertEqual(mark, "right")  # unittest

    @unittest.expectedFailure
    def test_expected(self):
        run(fails, "wanted")

    def test_raises(self):
        self.assertRaises(AssertionError, run, fails, "wanted")


class Isolated(unittest.IsolatedAsyncioTestCase):
    async def test_b(self):
        mark = "isolated"
        await asyncio.sleep(0)
        self.assertEqual(mark, "right")  # isolated
"""
MARKS = [
    "plain",
    "fail",
    "raises",
    "asyncio",
    "anyio",
    "ours",
    "ours",
    "fixture",
    "teardown",
    "unittest",
    "isolated",
]
PLUGINS = "-p", "pytest_asyncio.plugin", "-p", "anyio.pytest_plugin"


@pytest.fixture
def suite(write, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def debug(source, *args):
        write(source, "test_suite.py")
        return Debugger("pytest", "-q", *args, module=True, cwd=tmp_path, timeout=60)

    return debug


def test_each_failure_stops_once_with_its_locals_and_nothing_else_does(suite):
    with suite(SUITE, *PLUGINS) as d:
        outcome, seen = d.run(), []
        while isinstance(outcome, Stop):
            variables = d.locals()
            seen.append((outcome.reason, outcome.source.rpartition("# ")[2], variables.get("mark")))
            assert not [name for name in variables if not name.isidentifier()]
            outcome = next(r for r in d.command("continue") if isinstance(r, Stop | Exit))
        assert seen == [("exception", mark, repr(mark)) for mark in MARKS]
        assert outcome.code == 1
        assert "9 failed, 3 passed, 1 skipped, 3 xfailed, 2 errors" in d.output
        assert "failed_tests.py" not in d.output
        assert "test_suite.py::test_plain failed: AssertionError: assert" in d.transcript


def test_a_deadlocked_test_stops_while_its_threads_can_be_seen(suite):
    with suite(SUITE + "\ndef test_stuck():\n    run(stuck)\n", "-k", "test_stuck") as d:
        stop = d.run()
        assert stop.reason == "deadlock"
        assert stop.why.waits[0].thread.frames[0].function == "stuck"
        assert d.run_to_exit().code == 1


def test_a_file_that_cannot_be_collected_stops_at_its_line(suite):
    with suite("limit = 0\n1 / limit\n") as d:
        stop = d.run()
        assert (stop.file, stop.line, d.value("limit").value) == ("test_suite.py", 2, "0")


@pytest.mark.parametrize(
    ("head", "pause"), [("def", "pass"), ("@pytest.mark.asyncio\nasync def", "await asyncio.sleep(0)")]
)
def test_going_back_from_a_failure(suite, head, pause):
    source = f"""import asyncio, pytest
def test_earlier(tmp_path):
    (tmp_path / "written").write_text("once")
{head} test_sum():
    total = 1
    {pause}
    print("captured")
    total += 2
    assert total == 4
"""
    with suite(source, *PLUGINS) as d:
        assert d.run().source.strip() == "assert total == 4"
        assert d.move("reverse-step").source.strip() == "assert total == 4"
        assert d.move("reverse-step").source.strip() == "total += 2"
        assert d.value("total").value == "1"
        assert d.cont().reason == "exception"
        assert d.run_to_exit().code == 1
        assert "1 failed, 1 passed" in d.output
        assert d.output.count("captured\n") == 1


def test_the_prompt_begins_at_the_first_failure(suite, write, tmp_path):
    write("def test_one():\n    n = 41\n    assert n == 42\n", "test_suite.py")
    command = [sys.executable, "-m", "stackthreads.ui", "-m", "pytest", "-q"]
    done = subprocess.run(command, input="p n * 100\n", cwd=tmp_path, capture_output=True, text=True)
    assert "4100" in done.stdout

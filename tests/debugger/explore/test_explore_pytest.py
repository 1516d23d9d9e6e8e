"""The `explore` marker and call, and the `stdb` fixture."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest
from exploring_tools import python

from stackthreads import Channel, node_count, reply, run, spawn, touch
from stackthreads.debugger.explore import explore
from stackthreads.debugger.explore.replay import replaying
from stackthreads.debugger.explore.schedule import load

TESTS = """
    import unittest
    import pytest
    from stackthreads.debugger.explore import explore

    async def first():
        inbox = Channel()
        for node in (1, 2):
            spawn(reply, inbox, node, on=node)
        return await touch(inbox)

    async def wants(*winners):
        assert await first() in winners

    @pytest.mark.explore(nodes=3)
    @pytest.mark.parametrize("label", ["a b"])
    async def test_async(label):
        assert await first() == 1

    @pytest.mark.explore
    def test_plain():
        assert run(first, nodes=3) == 1

    def test_call():
        explore(wants, 1, 2, nodes=3, runs=5)
        explore(wants, 1, nodes=3)

    class Case(unittest.TestCase):
        @pytest.mark.explore
        def test_method(self):
            self.assertEqual(run(first, nodes=3), 1)

    @pytest.mark.explore
    def test_skipped():
        pytest.skip("not today")
"""
REPLAY = """
import runpy, sys
from stackthreads.debugger.explore.replay import replaying
from stackthreads.debugger.explore.schedule import load
_, _, _, path, _, _, _, module, *args = sys.argv
sys.argv[:] = [module, *args]
with replaying(load(path)):
    runpy.run_module(module, run_name="__main__")
"""
RUNS = []


async def first():
    inbox = Channel()
    for node in (1, 2):
        spawn(reply, inbox, node, on=node)
    return await touch(inbox)


def test_failing_tests_print_commands_that_replay_them(cli, write):
    out = python("-m", "pytest", "-rN", write(TESTS, "test_races.py")).stdout
    assert "4 failed, 1 skipped" in out
    assert "assert 2 == 1" in out
    commands = [shlex.split(line) for line in re.findall(r"(stdb --replay .*)", out)]
    assert [words[-1].partition("::")[2] for words in commands] == [
        "test_async[a b]",
        "test_plain",
        "test_call",
        "Case::test_method",
    ]
    assert len(list(Path(".pytest_cache/d/stackthreads").iterdir())) == 4
    for words in commands[1:3]:
        assert "\nAssertionError: assert 2" in python("-c", REPLAY, *words).stderr
    assert "nothing was replayed" in python("-c", REPLAY, *commands[0][:-1], commands[1][-1]).stderr


@pytest.fixture
def log():
    return []


@pytest.mark.explore(nodes=3, runs=20)
async def test_each_run_starts_from_the_same_fixtures_and_globals(log):
    log.append(await first())
    RUNS.append(node_count())
    assert (len(log), RUNS) == (1, [3])


def test_the_call_raises_the_failure_itself_and_returns_its_coverage():
    with pytest.raises(ZeroDivisionError) as failure:
        explore(lambda: 1 / (2 - run(first, nodes=3)))
    assert "What had to happen out of turn" in failure.value.__notes__[-1]
    assert explore(first, nodes=3, runs=7).runs == 7


@pytest.mark.parametrize("option", [{"runs": 0}, {"policy": "x"}, {"seconds": "1"}, {"seed": None}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        explore(first, **option)


def test_other_test_runs_import_nothing_of_the_debugger(cli, write):
    text = """
        import sys
        def test_modules():
            loaded = {name for name in sys.modules if name.startswith("stackthreads.debugger.")}
            assert loaded == {"stackthreads.debugger.pytest_plugin", "stackthreads.debugger.running_test"}
    """
    assert "1 passed" in python("-m", "pytest", write(text, "test_other.py")).stdout


def test_the_stdb_fixture_closes_its_debuggers_and_shows_their_transcripts_on_failure(cli, write):
    text = """
        import sys, types
        closed = []
        class Debugger:
            def __init__(self, *args, **options):
                self.transcript = f"started with {args} {options}"
            def close(self):
                closed.append(self)
        sys.modules["stackthreads.debugger.driver"] = types.SimpleNamespace(Debugger=Debugger)

        def test_passes(stdb):
            stdb("quiet.py")
        def test_fails(stdb):
            stdb("a.py", "x", nodes=2), stdb("b.py")
            assert False
        def test_afterwards():
            assert len(closed) == 3
    """
    out = python("-m", "pytest", write(text, "test_fixture.py")).stdout
    assert "1 failed, 2 passed" in out
    assert out.count(" stdb transcript ") == 2
    assert "started with ('a.py', 'x') {'nodes': 2}" in out
    assert "quiet.py" not in out


@dataclass(frozen=True, slots=True)
class Refused(Exception):
    node: int


def refuses_second():
    if run(first) == 2:
        raise Refused(2)


def test_a_frozen_exception_is_raised_with_its_note_and_escapes_a_replay():
    with pytest.raises(Refused) as failure:
        explore(refuses_second, nodes=3)
    schedule = load(shlex.split(re.search("stdb --replay .*", failure.value.__notes__[-1])[0])[2])
    with pytest.raises(Refused), replaying(schedule._replace(call=schedule.call.replace("#1", "#2"))):
        explore(refuses_second, nodes=3)

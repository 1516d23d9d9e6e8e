"""What a report says of a failure, and which failures count as the same."""

import random
import re
from pathlib import Path

import pytest
from exploring_tools import SAMPLES

from stackthreads import Deadlock, future, run, sleep, touch
from stackthreads.debugger.explore import explore
from stackthreads.debugger.explore.attaching import known_runtimes
from stackthreads.debugger.explore.failure import Failure
from stackthreads.debugger.explore.policies.uniform import UniformPolicy
from stackthreads.debugger.explore.schedule import load
from stackthreads.debugger.explore.target import SearchTarget
from stackthreads.debugger.explore.trial import Trial
from stackthreads.debugger.runtimes.choices import Conditions
from stackthreads.scheduler import settings
from stackthreads.scheduler.kernel import tracepoints

SAVED = "saved.json"


def story(cli, program, *words):
    assert cli(program, "--out", SAVED, *words).code == 1
    return load(SAVED).story


def test_a_late_call_is_told_with_its_delay_and_saved_as_it_always_was(cli):
    assert cli(SAMPLES / "late_reply.py", "--out", SAVED).code == 1
    expected = load(str(Path(__file__).parent / "schedules" / "late_reply.json"))
    assert load(SAVED) == expected._replace(program=str(SAMPLES / "late_reply.py"))


def test_a_sleep_is_not_called_a_timeout(cli, write):
    program = write("""
        async def main():
            inbox = Channel()
            spawn(reply, inbox, "near", on=1)
            await sleep(0.01)
            reply(inbox, "here")
            assert await touch(inbox) == "near"
        run(main, nodes=2)
    """)
    [line] = story(cli, program)
    assert "the end of the sleep of <0.1.0> in main at program.py:6" in line


def test_a_held_reply_shows_its_value(cli, write):
    program = write("""
        async def answer(inbox, word):
            reply(inbox, word)
        async def main():
            inbox = Channel()
            for node, word in (1, "one"), (2, "two"):
                spawn(answer, inbox, word, on=node)
            assert await touch(inbox) == "one"
        run(main, nodes=3)
    """)
    [line] = story(cli, program)
    assert "was still held back when the run failed, after the reply 'two' from node 2 to node 0" in line


def test_a_long_story_is_saved_whole_and_a_traceback_has_no_frame_of_ours(cli, write):
    program = write("""
        order = []
        async def step(number):
            await sleep(0)
            order.append(number)
        async def main():
            for thread in [future(step, number) for number in range(12)]:
                await touch(thread)
            assert order[0] != 11
        run(main)
    """)
    out = cli(program, "--out", SAVED).out
    story = load(SAVED).story
    assert len(story) == 11 and story[7] in out and story[8] not in out and "and 3 more" in out
    assert cli("--story", SAVED).out.splitlines()[1:] == [f"  {line}" for line in story]
    assert {Path(file).name for file in re.findall('File "(.*)"', out)} == {program}


def failure_of(function):
    with pytest.raises(BaseException) as raised:  # noqa: PT011
        function()
    return Failure.of(raised.value, known_runtimes())


def test_a_failure_is_placed_unless_the_runtime_ended_the_run():
    def mine():
        raise Deadlock("only a name")

    async def stuck():
        await touch(future(sleep, float("inf")))

    line = mine.__code__.co_firstlineno + 1
    assert failure_of(mine) == Failure("Deadlock", mine.__qualname__, line)
    assert failure_of(lambda: run(stuck)) == Failure("Deadlock", kind="deadlock")


class First:
    def choose(self, run, choices):
        return 0


async def spin():
    while True:
        await sleep(0)


def test_an_exception_counts_for_more_than_the_step_limit_that_it_led_to():
    trial = Trial(SearchTarget(lambda: run(spin), Conditions(step_limit=50)), First())
    assert trial.run(0).failure.kind == "step limit"
    group = ExceptionGroup("both", [trial.error, KeyError()])
    assert Failure.of(group, known_runtimes()).name == "KeyError"


def test_a_policy_is_asked_only_until_patience_runs_out():
    async def naps():
        for _ in range(20):
            await sleep(0)

    def main():
        future(naps), future(naps)

    outcome = Trial(SearchTarget(lambda: run(main)), UniformPolicy(random.Random(0)), patience=5).run(0)
    assert len(outcome.widths) > 10
    assert 0 <= max(outcome.picks) < 5


@pytest.mark.parametrize("purpose", ["search", "record", "replay"])
def test_a_run_leaves_no_listener_and_no_override(purpose):
    before = settings.current
    for runtime in known_runtimes():
        runtime.attach(Conditions(), lambda run, choices: 0, purpose).detach()
    assert settings.current == before
    assert [tracepoints.forked, tracepoints.sent, tracepoints.fatal, tracepoints.opened] == [None] * 4


def test_explore_is_refused_inside_a_run():
    with pytest.raises(RuntimeError, match=r"explore\(\) cannot be called inside"):
        run(explore, int)


@pytest.mark.parametrize(
    ("policy", "number"),
    [("mix", 43), ("pct", 53), ("barrier", 8), ("latency", 14), ("lottery", 64), ("uniform", 19)],
)
def test_a_seed_finds_the_failure_in_the_run_that_it_always_did(cli, monkeypatch, policy, number):
    monkeypatch.setattr("stackthreads.debugger.explore.report._SHRINK_SECONDS", 0.01)
    out = cli(SAMPLES / "transfer_cycle.py", "--policy", policy, "--runs", 120, "--jobs", 1).out
    assert out.startswith(f"Run {number} failed")

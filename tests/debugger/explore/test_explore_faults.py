"""Lost nodes and messages, as choices of the search; and a deadlock that a heartbeat hides."""

import runpy

import pytest
from exploring_tools import SAMPLES, python

from stackthreads import Deadlock, receive, run, self_pid, send, spawn
from stackthreads.debugger.explore.replay import replaying
from stackthreads.debugger.explore.schedule import load
from stackthreads.scheduler import control, view

SAVED = "saved.json"
ANSWERS = """
    def answer(to):
        send(to, this_node())
    async def main():
        for node in (1, 2):
            spawn(answer, self_pid(), on=node)
        await sleep(1)
        await receive()
    run(main, nodes=3)
"""


def replay(program, schedule=None):
    with replaying(schedule or load(SAVED)):
        runpy.run_path(str(program), run_name="__main__")


def test_a_crash_finds_the_vote_that_raft_did_not_save(cli):
    raft = SAMPLES / "raft_election.py"
    assert python(raft).returncode == 0
    code, out, _ = cli(raft, "--faults", "crash", "--runs", 5000, "--out", SAVED)
    assert code == 1
    assert "both lead term" in out
    assert sum("the crash of node" in line for line in load(SAVED).story) == 1
    with pytest.raises(AssertionError, match="both lead term"):
        replay(raft)


def test_raft_with_its_vote_saved_survives_faults(cli):
    words = "--faults", "crash,drop", "--max-faults", 2, "--runs", 400
    code, out, _ = cli(SAMPLES / "raft_election_fixed.py", *words)
    assert code == 0
    assert "at most 2 of the faults crash, drop" in out


@pytest.mark.parametrize(
    ("kind", "told"), [("drop", "the loss of the message"), ("crash", "the crash of node")]
)
def test_a_run_has_as_many_faults_as_are_allowed(cli, write, kind, told):
    program = write(ANSWERS)
    assert cli(program, "--faults", kind, "--runs", 300).code == 0
    assert cli(program, "--faults", kind, "--max-faults", 3, "--policy", "pct", "--out", SAVED).code == 1
    assert [line.startswith(told) for line in load(SAVED).story].count(True) == 2
    with pytest.raises(Deadlock):
        replay(program)


def test_a_fault_is_named_when_the_story_is_cut_before_it(cli, write, monkeypatch):
    monkeypatch.setattr("stackthreads.debugger.explore.report._STORY_LINES", 1)
    out = cli(write(ANSWERS), "--faults", "drop", "--max-faults", 2).out
    assert out.partition("Its faults:")[2].count("the loss of the message") == 2


def test_a_node_can_crash_between_two_of_its_operations(cli, write):
    program = write("""
        def both(to):
            send(to, "debit")
            send(to, "credit")
        async def main():
            spawn(both, self_pid(), on=1, monitor=True)
            if await receive() == "debit":
                assert await receive() == "credit"
        run(main, nodes=2)
    """)
    out = cli(program, "--faults", "crash").out
    assert "the crash of node 1 (with <1." in out and "in both at program.py:5" in out


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--faults", "crash,fire"], "'fire' is not one"), (["--max-faults", 2], "needs --faults")],
)
def test_a_bad_fault_is_named(cli, write, words, cause):
    code, _, err = cli(write(ANSWERS), *words)
    assert code == 2 and cause in err


def test_a_message_can_be_dropped_from_the_middle_of_a_queue():
    def sender(to):
        for number in range(3):
            send(to, number)
        node = view.running_node()
        waiting = list(view.inbox(view.nodes(node)[0]))
        control.drop_message(node, waiting[1])
        with pytest.raises(ValueError, match="has been taken"):
            control.drop_message(node, waiting[1])

    async def main():
        spawn(sender, self_pid(), on=1)
        return await receive(), await receive()

    assert run(main, nodes=2) == (0, 2)


def test_a_deadlock_beside_a_heartbeat_is_told_with_its_cycle(cli, write):
    program = write("""
        class Account(Concurrent):
            @exclusive
            async def pay(self, other):
                await sleep(0.01)
                if other:
                    await other.pay(None)
        async def heartbeat():
            while True:
                await sleep(0.5)
        async def main():
            spawn(heartbeat, daemon=True)
            a, b = Account(), await new(Account, on=1)
            await wait_any(future(a.pay, b), future(b.pay, a))
        run(main, nodes=2)
    """)
    code, out, _ = cli(program, "--steps", 2000, "--out", SAVED)
    assert code == 1
    assert "wait for each other in a cycle" in out and out.count("held by") == 2
    assert "raise the limit" not in out
    for recorded in "Deadlock", "StepLimit":  # the second is what a file of version 1 has
        with pytest.raises(Deadlock, match="cycle"):
            replay(program, load(SAVED)._replace(failure=recorded))

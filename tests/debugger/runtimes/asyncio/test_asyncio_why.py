"""What `why` says of each kind of wait, and what the queues of a loop hold."""

import re
from pathlib import Path

import pytest
from debugger_kit import marks

from stackthreads.debugger import CommandError, Debugger
from stackthreads.debugger.text import render

PROGRAM = Path(__file__).parent / "programs" / "waits.py"
LINES = marks(PROGRAM)
PID = r"<0\.\d+\.0>"


@pytest.fixture(scope="module")
def still():
    with Debugger(PROGRAM) as debugger:
        debugger.break_at(LINES["still"])
        debugger.run()
        yield debugger


@pytest.mark.parametrize(
    ("task", "chain", "words"),
    [
        ("at_lock", "at_lock forever", rf"lock `lock` is held by {PID} holder since waits.py:@hold"),
        ("at_semaphore", "at_semaphore forever", rf"semaphore `slots` is held by {PID} holder"),
        (
            "at_queue",
            "at_queue main",
            r"an item of queue `inbox`\n.*put to by <0.1.0> at waits.py:@put;.*:@take",
        ),
        ("at_full_queue", "at_full_queue", r"room in queue `outbox`\n.*never taken from"),
        ("at_event", "at_event", r"event `ready`: never set"),
        ("at_condition", "at_condition", r"condition `changed`: never notified"),
        ("in_group", "in_group forever", rf"the tasks of its TaskGroup\n  {PID} member"),
        ("in_gather", "in_gather forever forever", r"all 3 in its gather"),
        (
            "in_wait",
            "in_wait forever forever",
            r"any of the 2 in its wait\n.*a timeout ends the wait in [56]",
        ),
        ("in_as_completed", "in_as_completed forever forever", r"the next of its as_completed"),
        ("in_shield", "in_shield forever", rf"the task {PID} shielded"),
        ("in_timeout", "in_timeout", r"a timeout ends the wait in [56]"),
        ("in_job", "in_job blocking_job", r"the job blocking_job runs in <\d.0.0>(.|\n)*event `gate`"),
        ("behind_job", "behind_job blocking_job", r"waits for a free OS thread of its executor"),
        ("at_socket", "at_socket", r"the socket to 127.0.0.1:\d+, in StreamReader.readline"),
        ("at_subprocess", "at_subprocess", r"the subprocess \d+, in Process.wait"),
        ("in_generator", "numbers", r"event `ready`"),
        ("stubborn", "forever", r"cancelled by <0.1.0> at waits.py:@cancel, and has gone on"),
        ("forever", "", r"has ended\n.*cancelled by <0.1.0> at waits.py:@end\)"),
    ],
)
def test_why(still, task, chain, words):
    why = still.why(task)
    assert " ".join(w.thread.frames[0].function for w in why.waits if w.thread.frames) == chain
    assert re.search(re.sub(r"@(\w+)", lambda mark: str(LINES[mark[1]]), words), render(why))


@pytest.mark.parametrize(
    ("case", "pid", "mark"),
    [
        ("two_lines", "<0.1.0>", "last"),
        ("two_tasks", "<0.2.0>", "fill"),
        ("new_queues", "<0.1.0>", "fill"),
        ("passed_on", "<0.1.0>", "passed"),
    ],
)
def test_the_last_put_is_known_after_a_run_of_like_ones(case, pid, mark):
    program = PROGRAM.with_name("queue_users.py")
    lines = marks(program)
    with Debugger(program, case) as debugger:
        debugger.break_at(lines["still"])
        debugger.run()
        assert re.search(
            rf"put to by {pid}[ a-z]* at queue_users.py:{lines[mark]}\b", render(debugger.why("drain"))
        )


def test_the_timeout_of_wait_for_guards_the_inner_wait(still):
    innermost = still.why("in_wait_for").waits[-1]
    assert innermost.thread.waiting == "event `ready`"
    assert any(detail.startswith("a timeout") for detail in innermost.details)


def test_a_wait_with_no_timeout_claims_none(still):
    assert "timeout" not in render(still.why("at_event"))


def test_a_suspended_task_shows_its_whole_await_chain(still):
    still.select("in_generator")
    assert [frame.function for frame in still.backtrace().frames] == ["numbers", "in_generator"]
    assert still.backtrace().origins[0].creator == "<0.1.0>"


def test_the_queues_of_the_loop(still):
    queues, pid = still.queues(0), {t.name: t.pid for t in still.heap(0).threads}
    lock = next(each for each in queues.objects if each.name == "lock `lock`")
    assert (lock.holder.thread, [call.thread for call in lock.queue]) == (pid["holder"], [pid["at_lock"]])
    assert {timer.thread for timer in queues.timers} == {
        pid[n] for n in ("in_wait", "in_timeout", "in_wait_for")
    }
    assert any(words.startswith("the socket to 127.0.0.1:") for words in queues.sockets)
    assert queues.jobs == ("blocking_job",)


def test_a_task_is_found_by_its_latest_name(stdb, write):
    program = """
        import asyncio

        async def waiter():
            asyncio.current_task().set_name("second")
            await asyncio.Event().wait()

        async def main():
            await asyncio.create_task(waiter(), name="first")

        asyncio.run(main())
    """
    debugger = stdb(write(program))
    assert debugger.run().reason == "deadlock"
    assert debugger.why("second").waits[0].thread.pid == "<0.2.0>"
    with pytest.raises(CommandError, match="no thread has that name"):
        debugger.why("first")

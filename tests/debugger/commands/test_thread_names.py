"""A name is shown beside its pid, and works wherever a pid does."""

import pytest

from stackthreads.debugger.records import CommandError
from stackthreads.debugger.text import render

NAMED = """
import asyncio

async def add(lock):
    async with lock:
        total = 1  # holding
        await asyncio.create_task(asyncio.sleep(60))

async def main():
    lock = asyncio.Lock()
    for name in "adder", "ask if ready", "twin", "twin":
        asyncio.create_task(add(lock), name=name)
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    breakpoint()

asyncio.run(main())
"""
POOL = """
import threading

gate, all_in = threading.Event(), threading.Semaphore(0)

def idle():
    all_in.release(); gate.wait()

for _ in range(12):
    threading.Thread(target=idle, daemon=True).start()
    all_in.acquire()
threading.Event().wait()
"""


def said(d, line):
    return "\n".join(map(render, d.command(line)))


@pytest.fixture
def d(stdb, write):
    d = stdb(write(NAMED))
    d.run()
    return d


def test_commands_take_and_show_names(d):
    assert "in <0.2.0> adder on node 0" in said(d, "thread adder")
    assert "<0.2.0> adder was started by <0.1.0>" in said(d, "backtrace")
    assert said(d, "why 'ask if ready'").startswith("<0.3.0> ask if ready in add")
    assert said(d, "info pid adder").startswith("<0.2.0> adder is alive")
    assert d.select("ask if ready").focus.thread == "<0.3.0>"
    for command in "info queues", "info objects":
        assert "held by <0.2.0> adder" in said(d, command) and "queued: <0.4.0> twin" in said(d, command)
    assert "<0.2.0> adder started add" in said(d, "info timeline thread adder")


def test_a_shared_name_is_refused_where_one_thread_is_needed(d):
    with pytest.raises(
        CommandError, match="2 threads are named twin: give a pid, such as <0.4.0> or <0.5.0>"
    ):
        d.select("twin")
    headings = [
        line for line in said(d, 'thread apply twin 0.2 "ask if ready" p 1').split("\n") if line != "1"
    ]
    assert [line.split()[1] for line in headings] == ["<0.4.0>", "<0.5.0>", "<0.2.0>", "<0.3.0>"]


@pytest.mark.parametrize("line", ["thread nobody", "thread a", "why nobody", "thread apply nobody bt"])
def test_an_unknown_name_is_an_error(d, line):
    with pytest.raises(CommandError, match="no thread has that name"):
        d.command(line)


@pytest.mark.parametrize("slip", ["1.2.3.4", "<0.1", "7", '""'])
def test_a_slip_in_a_pid_is_not_taken_for_a_name(d, slip):
    with pytest.raises(CommandError, match="is not a pid"):
        d.command(f"break add thread {slip}")


def test_a_filter_waits_for_the_name_and_is_saved(stdb, write, tmp_path):
    d = stdb(write(NAMED))
    d.start()
    assert "No thread is named" in said(d, 'break add thread "ask if ready" if lock.locked()')
    assert d.cont().name == "ask if ready"
    d.command(f"save breakpoints {tmp_path / 'saved'}")
    d.delete()
    d.command(f"source {tmp_path / 'saved'}")
    assert d.run().thread == "<0.3.0>"


def test_names_are_completed(d):
    complete = d._session.complete
    assert (
        complete("why ad")
        == complete("break add thread ad")
        == complete("info timeline thread a")
        == ["adder"]
    )
    assert complete("break ad") == ["add"]


def test_a_crowd_of_os_threads_is_listed_as_one_group(stdb, write):
    d = stdb(write(POOL))
    d.run()
    assert [(len(group.threads), group.count) for group in d.threads().groups] == [(1, 1), (3, 12)]
    assert said(d, "info queues all").count("event `gate`") == 1

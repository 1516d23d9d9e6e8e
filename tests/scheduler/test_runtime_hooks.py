"""What tools build on: hooks, the view of a held node, `control`, and the types that a checker sees."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from runtime_kit import down, echo, everywhere, fail, forever

import stackthreads
from stackthreads import (
    Channel,
    Concurrent,
    Deadlock,
    NodeDown,
    exclusive,
    future,
    now,
    receive,
    reply,
    run,
    self_pid,
    send,
    sleep,
    spawn,
    this_node,
    touch,
)  # fmt: skip
from stackthreads.scheduler import control, events, hooks, view
from stackthreads.scheduler.kernel import tracepoints


def names(main, *kinds, **options):
    heard = []
    with hooks.listening(lambda event: heard.append(type(event).__name__), *kinds):
        run(main, **options)
    return " ".join(heard)


def test_the_events_of_a_blocking_touch_and_its_reply():
    def main():
        channel = Channel()
        future(touch, channel)
        reply(channel, 1)

    assert names(main) == (
        "Opened Started Forked Started Touched Blocked Left Replied Resumed Ended Left Ended Left Closed"
    )
    assert tracepoints.started is None and not tracepoints.switches_watched


def test_a_listener_that_is_added_as_a_thread_ends_hears_it_leave():
    left = []

    def on_end(event):
        hooks.unlisten(on_end, events.Ended)
        hooks.listen(left.append, events.Left)

    with hooks.listening(on_end, events.Ended):
        run(lambda: future(lambda: None))
    hooks.unlisten(left.append, events.Left)
    assert [str(event.thread.pid) for event in left] == ["<0.2.0>", "<0.1.0>"]


def test_a_resumption_names_its_cause_and_who_caused_it():
    class Door(Concurrent):
        @exclusive
        async def enter(self):
            await receive()

    async def main():
        door = Door()
        first, second = future(door.enter), future(door.enter)
        send(first.pid, None)
        future(send, second.pid, None, on=1)
        await sleep(0.001)

    def note(event):
        by = getattr(event.by, "kind", None) or (event.by and event.by.pid.number)
        heard.append((event.thread.pid.number, event.cause, by))

    heard = []
    with hooks.listening(note, events.Resumed):
        run(main, nodes=2)
    assert heard == [(3, "send", 1), (5, "release", 3), (5, "send", "send"), (1, "timer", None)]


@everywhere(without=["seeds"])
def test_node_0_reports_messages_drops_and_the_end(run):
    async def main():
        await touch(future(int, on=1))
        send(future(int).pid, "too late")
        await forever()

    def note(event):
        if event.node.index == 0:
            heard.append((type(event).__name__, len(view.heap(event.node))))

    heard = []
    kinds = events.Opened, events.Sent, events.Taken, events.Dropped, events.Fatal, events.Closed
    with hooks.listening(note, *kinds), pytest.raises(Deadlock):
        run(main)
    assert heard == [("Opened", 0), ("Sent", 0), ("Taken", 1), ("Dropped", 0), ("Fatal", 1), ("Closed", 0)]


@everywhere(without=["seeds"])
def test_a_remote_failure_is_fatal_on_node_0_before_anything_is_killed(run):
    async def main():
        spawn(fail, on=1)
        await forever()

    def note(event):
        heard.append(
            (event.pid.node, [view.state(thread) for thread in view.heap(view.nodes(event.node)[0])])
        )

    heard = []
    with hooks.listening(note, events.Fatal), pytest.raises(ValueError):
        run(main)
    assert heard == [(1, ["blocked"])]


seen_here = []


def test_forked_nodes_inherit_listeners_and_descriptors_and_notes_travel():
    def listen(event):
        if isinstance(event, events.Opened):
            os.write(writer, f"{event.node.index}.{event.node.creation} ".encode())
        elif isinstance(event, events.Sent):
            event.message.note = ("from", event.node.index)
        else:
            seen_here.append(event.message.note)

    async def main():
        await touch(future(int, on=1))
        stackthreads.restart_node(1)
        return await touch(future(lambda: (seen_here, threading.active_count()), on=1))

    reader, writer = os.pipe()
    with hooks.listening(listen, events.Opened, events.Sent, events.Taken):
        assert run(main, nodes=2, transport="process") == ([("from", 0)], 1)
    os.close(writer)
    with open(reader) as opened:
        assert sorted(opened.read().split()) == ["0.1", "1.1", "1.2"]


@everywhere(without=["sim", "seeds"])
async def test_messages_pile_up_in_view_of_a_node_held_in_its_idle_wait():
    async def held(parent):
        def hold(number, frame):
            node, start = view.running_node(), time.monotonic()
            while sum(message.kind == "send" for message in view.inbox(node)) < 3:
                pass
            control.discount(node, time.monotonic() - start + 3600)

        before = signal.signal(signal.SIGURG, hold)
        try:
            start = now()
            send(parent, os.getpid())
            return [await receive() for _ in range(3)], now() < start
        finally:
            signal.signal(signal.SIGURG, before)

    thread = future(held, self_pid(), on=1)
    process = await receive()
    await sleep(0.02)
    os.kill(process, signal.SIGURG)
    for number in range(3):
        await sleep(0.005)
        send(thread.pid, number)
    assert await touch(thread) == ([0, 1, 2], True)


@everywhere(without=["seeds", "mpi"])
async def test_a_debugger_restarts_a_node_while_node_0_is_idle():
    def hold(number, frame):
        control.restart_node(view.nodes(view.running_node())[0], 1)

    old = spawn(sleep, 3600, on=1, monitor=True)
    before = signal.signal(signal.SIGURG, hold)
    alarm = threading.Timer(0.02, signal.pthread_kill, (threading.get_ident(), signal.SIGURG))
    alarm.start()
    assert (await down()).reason == "node lost" and now() < 60
    alarm.join()
    signal.signal(signal.SIGURG, before)
    fresh = future(echo, 1, on=1)
    assert await touch(fresh) == 1 and fresh.pid.creation != old.creation


@everywhere
async def test_a_debugger_stops_a_node_that_a_message_is_about_to_leave_for():
    with hooks.listening(lambda event: control.stop_node(event.node, 1), events.Sent):
        thread = future(echo, 1, on=1)
    with pytest.raises(NodeDown):
        await touch(thread)
    assert await touch(future(echo, 2, on=2)) == 2


@pytest.mark.parametrize("change", [control.stop_node, control.restart_node])
def test_a_debugger_loses_the_sim_node_that_it_holds_and_tracing_goes_on(change, capsys):
    def doomed():
        print("ran on")

    def afterwards():
        pass

    def trace(frame, event, argument):
        if frame.f_code.co_name == "doomed":
            node = view.running_node()
            change(view.nodes(node)[0], 1)
            log.append("changed")
            control.go_on(node)
        elif frame.f_code is afterwards.__code__:
            log.append("traced")

    async def main():
        with pytest.raises(NodeDown):
            await touch(future(doomed, on=1))
        afterwards()
        if change is control.restart_node:
            assert await touch(future(this_node, on=1)) == 1

    log, before = [], sys.gettrace()
    sys.settrace(trace)
    try:
        run(main, nodes=2)
    finally:
        sys.settrace(before)
    assert (log, capsys.readouterr().out) == (["changed", "traced"], "")


TYPED = """
from typing import assert_type
from stackthreads import *

class Account(Concurrent):
    def __init__(self, balance: int) -> None: ...
    @exclusive
    async def deposit(self, amount: int) -> float: ...

def plain(number: int) -> str: ...

async def main() -> bytes:
    account = assert_type(await new(Account, 1, on=1), Account)
    assert_type(await touch(future(account.deposit, 5)), float)
    assert_type(future(plain, 1, on=1), Future[str])
    channel = Channel[int]()
    assert_type(await touch(channel, timeout=1), int)
    assert_type(await wait_any(channel, channel), Channel[int])
    assert_type(await from_asyncio(account.deposit, 1), float)
    assert_type(spawn(plain, 1), Pid)
    reply(channel, "text")  # type: ignore
    future(plain, "text")  # type: ignore
    await new(Account)  # type: ignore
    return b""

assert_type(run(main), bytes)
"""


def test_a_type_checker_knows_what_a_touch_returns(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "stackthreads").symlink_to(Path(stackthreads.__file__).parent)
    (tmp_path / "typed.py").write_text(TYPED)
    flags = "--warn-unused-ignores", "--follow-imports=silent", "--disable-error-code=empty-body"
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, "typed.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout

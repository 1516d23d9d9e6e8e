"""What a debugger may do to a node that it holds."""

import os
import signal
import sys
import threading
import time

import pytest
from runtime_kit import down, echo, everywhere

from stackthreads import NodeDown, future, now, receive, run, self_pid, send, sleep, spawn, this_node, touch
from stackthreads.scheduler import control, events, hooks, view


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

"""Who runs next on a node."""

import pytest
from runtime_kit import everywhere, script

from stackthreads import (
    Channel,
    future,
    node_count,
    poll,
    receive,
    reply,
    self_pid,
    send,
    sleep,
    spawn,
    this_node,
    touch,
)


@everywhere
async def test_a_new_thread_runs_at_once_and_a_reply_wakes_it_on_top():
    log, channel = [], Channel()

    async def child():
        log.append("starts")
        log.append(await touch(channel))
        return "result"

    async def waiter():
        log.append(await touch(first))

    first = future(child)
    log.append("blocked")
    future(waiter)
    reply(channel, "woken")
    log.append("replied")
    assert log == ["starts", "blocked", "woken", "result", "replied"]
    assert [await touch(first), await touch(first)] == ["result", "result"]


@everywhere
async def test_a_busy_thread_is_interrupted_by_requests_and_timers():
    async def spin():
        flag = []

        async def set_flag():
            await receive()
            await sleep(0.001)
            flag.append(True)

        send(parent, spawn(set_flag))
        while not flag:
            await touch(future(int))
        return this_node(), node_count()

    parent = self_pid()
    spinner = future(spin, on=1)
    send(await receive(), "go")
    assert await touch(spinner) == (1, 3)


@everywhere(without=["seeds"])
async def test_sleep_zero_yields_and_poll_runs_the_ready_threads_oldest_first():
    log = []

    async def yielder(name):
        await sleep(0)
        log.append(name)

    future(yielder, "a")
    future(yielder, "b")
    log.append("main")
    poll()
    log.append("polled")
    future(yielder, "c")
    await sleep(0)
    assert log == ["main", "a", "b", "polled", "c"]


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_an_error_half_way_through_a_switch_is_raised_by_run(tmp_path, transport):
    program = """
        from stackthreads.scheduler import events, hooks
        class Broken(Exception): pass
        async def careless():
            for _ in range(3):
                try:
                    gate = Channel()
                    future(int), future(touch, gate), reply(gate, 1)
                except BaseException: print("swallowed")
        def listener(event):
            if event.node.index == on and event.thread.id > 4: raise Broken
        for kind in events.Started, events.Blocked, events.Resumed, events.Ended, events.Left:
            for on in 0, 1:
                try:
                    with hooks.listening(listener, kind): go(lambda: touch(future(careless, on=on)))
                except Broken: print("raised")
        print(go(node_count))
    """
    assert script(tmp_path, program, transport)[:2] == (0, "raised\n" * 10 + "2\n")

"""Who runs next on a node."""

from runtime_kit import everywhere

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

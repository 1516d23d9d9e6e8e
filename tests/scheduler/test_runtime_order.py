"""The order of execution: rules 1 to 7."""

import contextvars
import decimal

import pytest
from runtime_kit import down, echo, everywhere, fail, forever

from stackthreads import (
    Channel,
    Concurrent,
    Deadlock,
    Timeout,
    exclusive,
    future,
    kill,
    new,
    node_count,
    now,
    poll,
    receive,
    reply,
    run,
    self_pid,
    send,
    sleep,
    spawn,
    this_node,
    touch,
    wait_any,
)  # fmt: skip

request_id = contextvars.ContextVar("request_id", default=None)


class Desk(Concurrent):
    def __init__(self):
        self.log = []

    @exclusive
    async def serve(self, name, gate=None):
        self.log.append(f"{name} in")
        try:
            if gate is not None:
                await touch(gate)
        finally:
            self.log.append(f"{name} out")
        return name

    @exclusive
    async def reenter(self):
        await self.serve("again")

    async def history(self):
        return self.log

    async def place(self, *, plus=0):
        return this_node() + plus

    def plain(self):
        return 1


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
async def test_each_reply_goes_to_one_toucher_oldest_first():
    channel = Channel()
    touchers = [future(touch, channel) for _ in range(3)]
    for value in range(5):
        reply(channel, value)
    assert [await touch(source) for source in [*touchers, channel, channel]] == [0, 1, 2, 3, 4]


@everywhere
async def test_receive_is_selective_and_leaves_the_rest_in_order():
    me = self_pid()
    await touch(future(lambda: [send(me, number) for number in range(5)], on=1))
    assert await receive(lambda number: number == 3) == 3
    with pytest.raises(Timeout, match="<0.1.0>"):
        await receive(lambda number: number > 9, timeout=0.01)
    assert [await receive(timeout=0) for _ in range(4)] == [0, 1, 2, 4]


@everywhere
async def test_a_failing_predicate_fails_the_receiver_and_keeps_the_message():
    async def picky():
        with pytest.raises(ZeroDivisionError):
            await receive(lambda message: 1 / message)
        return await receive()

    thread = future(picky)
    send(thread.pid, 0)
    assert await touch(thread) == 0


@everywhere
async def test_messages_between_two_nodes_keep_their_order():
    channel, me = Channel(), self_pid()

    def talk(name):
        for number in range(150):
            reply(channel, (name, number))
        send(me, name)

    future(talk, "a", on=1)
    future(talk, "b", on=2)
    await receive()
    await receive()
    values = [await touch(channel, timeout=0) for _ in range(300)]
    for name in "ab":
        assert [number for who, number in values if who == name] == list(range(150))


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


@everywhere(without=["seeds"])
async def test_timers_fire_in_order_and_not_early():
    woken, start = Channel(), now()

    async def sleeper(deadline):
        await sleep(deadline - now())
        reply(woken, now() >= deadline and deadline)

    deadlines = [start + 0.06, start + 0.04, start + 0.05]
    for deadline in deadlines:
        future(sleeper, deadline)
    assert [await touch(woken) for _ in deadlines] == sorted(deadlines)


@everywhere
async def test_a_timeout_names_its_source_and_loses_nothing():
    for channel in Channel(), await touch(future(Channel, on=1)):
        for timeout in 0, 0.002:
            with pytest.raises(TimeoutError, match=r"channel \d\.\d"):
                await touch(channel, timeout=timeout)
        # The reply crosses the answer to the touch that has just given up.
        for value in range(4):
            reply(channel, value)
        assert [await touch(channel, timeout=0) for _ in range(2)] == [0, 1]
        together = [future(touch, channel, 0) for _ in range(2)]
        assert [await touch(thread) for thread in together] == [2, 3]


@everywhere
async def test_impatient_remote_touchers_get_every_value_once():
    channel, got = Channel(), Channel()

    async def consume(timeout):
        last = -1
        while True:
            try:
                value = await touch(channel, timeout=timeout)
            except Timeout:
                continue
            if value is None:
                return
            assert value > last
            reply(got, last := value)

    async def produce(on):
        consumer = future(consume, 0.0003 * on, on=on)
        for value in range(20):
            reply(channel, value)
            await sleep(0.0002 * (value % 4))
        assert [await touch(got) for _ in range(20)] == list(range(20))
        reply(channel, None)
        await touch(consumer)

    await produce(1)
    await produce(2)


@everywhere
async def test_a_future_can_be_touched_from_any_node():
    gate = Channel()
    slow = future(touch, gate, on=1)

    async def look(source):
        with pytest.raises(Timeout, match="future"):
            await touch(source, timeout=0)
        send(parent, "looked")
        return await touch(source), await touch(source, timeout=0)

    parent = self_pid()
    looker = future(look, slow, on=2)
    await receive()
    reply(gate, 7)
    assert await touch(looker) == (7, 7)
    assert await touch(future(touch, slow, 0, on=1)) == 7


@everywhere
async def test_wait_any_takes_nothing():
    near, far, never = Channel(), await touch(future(Channel, on=1)), future(forever, on=2)
    for timeout in 0, 0.002:
        with pytest.raises(Timeout):
            await wait_any(near, far, never, timeout=timeout)
    reply(far, "far")
    assert await wait_any(near, far, never, timeout=0) is far
    assert await wait_any(near, far, never) is far
    assert await touch(far, timeout=0) == "far"
    future(reply, near, "near", on=2)
    assert await wait_any(never, far, near) is near
    assert await touch(near, timeout=0) == "near"


@everywhere
async def test_a_look_that_has_ended_is_not_woken_by_a_late_answer():
    async def dawdle():
        with pytest.raises(Timeout):
            await wait_any(empty, timeout=0)
        for _ in range(20):
            poll()

    async def look():
        assert await wait_any(empty, full, timeout=0) is full
        return await receive()

    empty, full = await touch(future(Channel, on=1)), await touch(future(Channel, on=2))
    reply(full, 1)
    for _ in range(5):
        # The first look is answered alone, and the two that came during it share the next answer.
        *dawdlers, looker = future(dawdle), future(dawdle), future(look)
        for dawdler in dawdlers:
            await touch(dawdler)
        send(looker.pid, "mail")
        assert await touch(looker) == "mail"


@everywhere
async def test_exclusive_calls_queue_and_other_methods_do_not():
    for on in 0, 1:
        desk, gate = await new(Desk, on=on), Channel()
        first = future(desk.serve, "a", gate)
        while not await desk.history():
            pass
        second = future(desk.serve, "b")
        assert await desk.history() == ["a in"]
        assert await desk.place(plus=10) == 10 + on
        assert first.pid.node == on
        reply(gate, None)
        assert await touch(first) == "a"
        assert await desk.history() == ["a in", "a out", "b in", "b out"]
        assert await touch(second) == "b"
        with pytest.raises(Deadlock, match="already holds"):
            await desk.reenter()


@everywhere
async def test_the_queued_call_runs_before_the_ending_call_returns():
    desk, gate = Desk(), Channel()

    async def call(*args):
        desk.log.append(f"{await desk.serve(*args)} returned")

    future(call, "a", gate)
    future(call, "b")
    reply(gate, None)
    assert desk.log == ["a in", "a out", "b in", "b out", "b returned", "a returned"]


@everywhere
async def test_a_remote_object_refuses_fields_and_plain_methods():
    desk = await new(Desk, on=1)
    assert isinstance(desk, Desk)
    for use in lambda: desk.log, lambda: desk.plain(), lambda: setattr(desk, "log", []):
        with pytest.raises(AttributeError, match="lives on node 1"):
            use()


@everywhere(without=["seeds"])
async def test_requests_start_in_order_though_they_fill_the_stack():
    def work(desk, number):
        desk.log.append(number)
        for _ in range(3):
            poll()

    desk, calls = await new(Desk, on=1), []
    for number in range(300):
        calls.append(future(work, desk, number, on=1))
        if number > 100:
            poll()
    await touch(calls[-1])
    assert await desk.history() == list(range(300))


@everywhere
async def test_a_thread_has_a_copy_of_its_creators_context():
    def child():
        inherited = request_id.get(), decimal.getcontext().prec
        request_id.set("child")
        return inherited

    request_id.set("parent")
    with decimal.localcontext(prec=7):
        assert [await touch(future(child, on=on)) for on in (0, 1)] == [("parent", 7)] * 2
    assert request_id.get() == "parent"


@everywhere
async def test_a_failure_never_chains_the_exception_of_a_thread_beneath():
    channel = Channel()

    async def later():
        fail(await touch(channel))

    woken = future(later)
    try:
        raise KeyError("beneath")
    except KeyError:
        started = future(fail)
        reply(channel, "late")
    for thread in started, woken:
        with pytest.raises(ValueError) as caught:
            await touch(thread)
        assert caught.value.__context__ is None


@everywhere
async def test_a_pid_that_outruns_its_thread_loses_no_message():
    async def listen():
        return await receive()

    listener = future(listen, on=1)
    future(send, listener.pid, "via node 2", on=2)
    assert await touch(listener) == "via node 2"
    victim = spawn(forever, on=1, monitor=True)
    future(kill, victim, on=2)
    assert (await down()).reason == "killed"


CHAIN = 50_000


def test_a_long_chain_of_futures_finishes():
    async def link(depth):
        return 0 if depth == 0 else 1 + await touch(future(link, depth - 1))

    assert run(link, CHAIN) == CHAIN


def test_a_long_chain_of_replies_finishes():
    async def forward(source, target):
        reply(target, await touch(source) + 1)

    async def main():
        channels = [Channel() for _ in range(CHAIN + 1)]
        for pair in zip(channels, channels[1:], strict=False):
            spawn(forward, *pair)
        reply(channels[0], 0)
        return await touch(channels[-1])

    assert run(main) == CHAIN


def test_a_long_chain_of_queued_calls_finishes_in_order():
    async def main():
        desk, gate = Desk(), Channel()
        calls = [future(desk.serve, number, None if number else gate) for number in range(CHAIN)]
        reply(gate, None)
        await touch(calls[-1])
        return desk.log[::2]

    assert run(main) == [f"{number} in" for number in range(CHAIN)]


def test_a_seed_repeats_its_schedule_and_seeds_differ():
    async def main():
        channel = Channel()
        for number in range(6):
            future(reply, channel, number, on=1 + number % 3)
        return tuple([await touch(channel) for _ in range(6)]), future(echo, 0).pid

    schedules = [run(main, nodes=4, seed=seed) for seed in range(20)]
    assert schedules == [run(main, nodes=4, seed=seed) for seed in range(20)]
    assert len(set(schedules)) > 5

"""Bounded channels."""

import pytest
from runtime_kit import down, echo, everywhere, until

from stackthreads import (
    CannotCross,
    Channel,
    Deadlock,
    NodeDown,
    ThreadKilled,
    Timeout,
    future,
    kill,
    put,
    reply,
    run,
    self_pid,
    sleep,
    spawn,
    stop_node,
    touch,
    wait_any,
)
from stackthreads.scheduler import events, hooks, view


async def produce(channel, values):
    for value in values:
        await put(channel, value)


async def waiting_puts(channel):
    waits = map(view.wait_of, view.heap(view.running_node()))
    return sum(view.wait_kind(wait) == "room" and view.sources(wait) == [channel] for wait in waits)


async def until_waiting(channel, count):
    async def is_so():
        return await touch(future(waiting_puts, channel, on=view.address(channel).node)) == count

    await until(is_so)


async def drain(channel):
    values = []
    try:
        while True:
            values.append(await touch(channel, 0))
    except Timeout:
        return values


@everywhere
async def test_every_value_comes_once_and_in_its_producers_order():
    for capacity in 0, 1, 3:
        for home in 0, 1:
            channel = await touch(future(Channel, capacity, on=home))
            producers = [future(produce, channel, [(on, n) for n in range(6)], on=on) for on in range(3)]
            values = [await touch(channel) for _ in range(18)]
            assert sorted(values, key=lambda value: value[0]) == [
                (on, n) for on in range(3) for n in range(6)
            ]
            for producer in producers:
                await touch(producer)


@everywhere
async def test_a_put_that_times_out_has_put_nothing():
    for home in 0, 1:
        channel = await touch(future(Channel, 1, on=home))
        await put(channel, "kept", 0)
        for timeout in 0, 0.01:
            with pytest.raises(Timeout, match="had no room"):
                await put(channel, "late", timeout)
        assert await drain(channel) == ["kept"]


@everywhere
async def test_a_killed_put_gives_up_its_place():
    for home in 0, 1:
        channel, putters = await touch(future(Channel, 1, on=home)), []
        await put(channel, "held")
        for value in "abc":
            putters.append(future(put, channel, value, 60))
            await until_waiting(channel, len(putters))
        kill(putters[1].pid)
        with pytest.raises(ThreadKilled):
            await touch(putters[1])
        await until_waiting(channel, 2)
        assert await drain(channel) == ["held", "a", "c"]


@everywhere(without=["mpi"])
async def test_the_loss_of_its_node_fails_a_waiting_put_and_later_ones():
    channel = await touch(future(Channel, 0, on=1))
    putter = future(put, channel, 1)
    await until_waiting(channel, 1)
    stop_node(1)
    for attempt in lambda: touch(putter), lambda: put(channel, 2):
        with pytest.raises(NodeDown):
            await attempt()


@everywhere
async def test_wait_any_hears_of_a_put_with_no_capacity():
    for home in 0, 1:
        channel = await touch(future(Channel, 0, on=home))
        watcher = future(wait_any, channel, Channel())
        putter = future(put, channel, 7, on=2)
        assert await touch(await touch(watcher)) == 7
        await touch(putter)


@everywhere
async def test_a_value_that_cannot_cross_is_refused():
    with pytest.raises(CannotCross):
        await put(await touch(future(Channel, 1, on=1)), (n for n in ()))


async def offer_for_ever(channel):
    while True:
        try:
            await put(channel, 1, 0.01)
        except Timeout:
            pass


@everywhere
async def test_a_daemons_remote_put_does_not_keep_the_run_going():
    channel = Channel(0)
    spawn(offer_for_ever, channel, on=1, daemon=True)
    assert await touch(channel) == 1


def test_it_never_holds_more_than_its_capacity_but_for_replies():
    async def main():
        channel = Channel(2)
        future(produce, channel, range(5))
        assert (repr(channel), view.capacity(channel)) == ("<Channel 0.1 holding 2 of 2>", 2)
        reply(channel, "extra")
        return [(await touch(channel), len(view.contents(channel))) for _ in range(6)]

    assert run(main) == [(0, 2), (1, 2), ("extra", 2), (2, 2), (3, 1), (4, 0)]


def test_a_taker_killed_by_the_put_that_it_woke_gives_its_value_back():
    async def producer(channel, takers):
        await produce(channel, "ab")
        kill(takers[0])

    async def taker(channel, takers):
        takers.append(self_pid())
        await touch(channel)

    async def main():
        channel, takers = Channel(1), []
        future(producer, channel, takers)
        spawn(taker, channel, takers, monitor=True)
        return (await down()).reason, await drain(channel)

    assert run(main) == ("killed", ["a", "b"])


def test_a_watcher_may_take_an_offer_or_kill_its_maker_before_it_blocks():
    async def watcher(channel, act):
        await wait_any(channel)
        return await act()

    async def main():
        channel, makers = Channel(0), []
        taker = future(watcher, channel, lambda: touch(channel))
        await put(channel, "taken", 0)

        async def maker():
            makers.append(self_pid())
            await put(channel, "withdrawn")

        async def kill_maker():
            kill(makers[0])

        future(watcher, channel, kill_maker)
        spawn(maker, monitor=True)
        return await touch(taker), (await down()).reason, await drain(channel)

    assert run(main) == ("taken", "killed", [])


def test_a_pipeline_longer_than_the_stack_is_deep():
    async def stage(inbox, outbox):
        while True:
            await put(outbox, await touch(inbox) + 1)

    async def main():
        links = [Channel(number % 3) for number in range(201)]
        for inbox, outbox in zip(links, links[1:], strict=False):
            spawn(stage, inbox, outbox)
        future(produce, links[0], range(500))
        await sleep(0.001)
        return [await touch(links[-1]) for _ in range(500)]

    assert run(main) == list(range(200, 700))


def test_a_full_channel_is_explained():
    seen = []
    with hooks.listening(lambda event: seen.append(event.cause), events.Resumed):
        with pytest.raises(Deadlock, match="in produce at .* waits for room in the full channel 0.1"):
            run(lambda: produce(Channel(1), "ab"))
        run(lambda: (future(put, channel := Channel(0), 1), touch(channel))[1])
    assert seen == ["end of run", "room"]


@pytest.mark.parametrize(
    ("misuse", "kind", "words"),
    [
        (lambda: Channel(-1), ValueError, "negative"),
        (lambda: Channel(1.5), TypeError, "whole number"),
        (lambda: Channel(True), TypeError, "whole number"),
        (lambda: Channel(2**70), ValueError, "too large"),
        (lambda: put(future(echo, 1), 1), TypeError, r"put\(\) takes a Channel first"),
        (lambda: put(Channel(1), 1, "soon"), TypeError, "number of seconds"),
    ],
)
def test_misuse_is_named(misuse, kind, words):
    with pytest.raises(kind, match=words):
        run(misuse)

"""Touching futures and channels, here and through proxies."""

import pytest
from runtime_kit import everywhere, forever

from stackthreads import (
    Channel,
    Timeout,
    future,
    poll,
    receive,
    reply,
    run,
    self_pid,
    send,
    sleep,
    touch,
    wait_any,
)


@everywhere
async def test_each_reply_goes_to_one_toucher_oldest_first():
    channel = Channel()
    touchers = [future(touch, channel) for _ in range(3)]
    for value in range(5):
        reply(channel, value)
    assert [await touch(source) for source in [*touchers, channel, channel]] == [0, 1, 2, 3, 4]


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


def test_wait_any_takes_a_source_that_is_named_twice():
    async def main():
        channel = Channel()
        waiting = future(wait_any, channel, Channel(), channel)
        reply(channel, 1)
        return await touch(waiting) is channel

    assert run(main)

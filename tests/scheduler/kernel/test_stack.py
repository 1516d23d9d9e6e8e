"""Threads that share a stack keep apart, however many there are."""

import gc
import sys
import weakref

import pytest
from greenlet import GreenletExit

from stackthreads import Channel, Concurrent, exclusive, future, reply, run, sleep, spawn, this_node, touch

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


def test_a_long_chain_of_queued_calls_finishes_in_order():
    async def main():
        desk, gate = Desk(), Channel()
        calls = [future(desk.serve, number, None if number else gate) for number in range(CHAIN)]
        reply(gate, None)
        await touch(calls[-1])
        return desk.log[::2]

    assert run(main) == [f"{number} in" for number in range(CHAIN)]


async def returns(value):
    return value


async def raises(error, blocks):
    if blocks:
        await sleep(0)
    raise error


async def after(history):
    """How the last thread on a level ended must not matter to the next."""
    for _ in range(2):
        await touch(future(sleep, 0) if history == "blocked" else future(returns, 1))


@pytest.mark.parametrize("history", ["blocked", "returned"])
@pytest.mark.parametrize("blocks", [False, True])
def test_outcomes_do_not_depend_on_the_threads_before(history, blocks):
    async def gives(value):
        if blocks:
            await sleep(0)
        return value

    async def main():
        for value in None, (1, 2), StopIteration(3), KeyError():
            await after(history)
            assert await touch(future(gives, value)) is value
        for kind in KeyError, GreenletExit, StopIteration:
            await after(history)
            with pytest.raises(RuntimeError if kind is StopIteration else kind):
                await touch(future(raises, kind(), blocks))
        await after(history)
        wrong = future(returns)
        with pytest.raises(TypeError, match="missing 1 required"):
            await touch(wrong)

    run(main)


class Token:
    pass


def ended_coroutines_keep_their_callers():
    """As on Python 3.12 and the first releases of 3.13."""
    with pytest.raises(KeyError) as raised:
        raises(KeyError(), False).send(None)
    return raised.tb.tb_next.tb_frame.f_back is not None


@pytest.mark.skipif(ended_coroutines_keep_their_callers(), reason="Python itself keeps those frames")
@pytest.mark.parametrize("history", ["blocked", "returned"])
def test_a_kept_failure_keeps_nothing_of_the_thread_beneath(history):
    async def creator(token):
        await after(history)
        return future(raises, KeyError(), False)

    async def main():
        token = Token()
        alive, failed = weakref.ref(token), await touch(future(creator, token))
        del token
        gc.collect()
        assert alive() is None
        with pytest.raises(KeyError):
            await touch(failed)

    run(main)


def test_threads_on_top_of_a_handler_never_see_it_and_are_not_kept():
    async def child(gate):
        seen = [sys.exception()]
        await touch(gate)
        return [*seen, sys.exception()], Token()

    async def main():
        for _ in range(3):
            try:
                raise KeyError
            except KeyError:
                gate = Channel()
                thread = future(child, gate)
                reply(gate, None)
                seen, token = await touch(thread)
                alive = weakref.ref(token)
                del thread, token
                assert seen == [None, None] and alive() is None

    run(main)


def test_a_thread_on_top_of_a_handler_has_the_budget_of_its_own_depth():
    def down(depth, action):
        return down(depth - 1, action) if depth else action()

    def start_in_handler(*call):
        try:
            raise KeyError
        except KeyError:
            return future(*call)

    async def main():
        down(2400, lambda: start_in_handler(int))
        return await touch(start_in_handler(down, 3000, int))

    assert run(main) == 0

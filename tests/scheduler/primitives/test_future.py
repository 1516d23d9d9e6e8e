"""What a new thread inherits, and when it starts."""

import contextvars
import decimal

import pytest
from runtime_kit import everywhere, fail

from stackthreads import Channel, Concurrent, exclusive, future, new, poll, reply, this_node, touch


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


request_id = contextvars.ContextVar("request_id", default=None)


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

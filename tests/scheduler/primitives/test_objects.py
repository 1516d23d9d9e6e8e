"""Concurrent objects and their exclusive calls."""

import pytest
from runtime_kit import everywhere

from stackthreads import Channel, Concurrent, Deadlock, exclusive, future, new, reply, run, this_node, touch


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


class Plain:
    async def where(self):
        return this_node()


class Placed(Concurrent, Plain):
    pass


SHARED = []


def test_a_method_runs_where_its_object_lives():
    async def main():
        await touch(future(lambda: SHARED.append(Placed()), on=1))  # on sim, this hands over the original
        return [await touch(future(owner.where)) for owner in (Plain(), Placed(), SHARED.pop()) for _ in "ab"]

    assert run(main, nodes=2) == [0, 0, 0, 0, 1, 1]

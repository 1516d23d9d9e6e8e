"""Values that cross nodes."""

import collections
import contextvars
import dataclasses
import functools
import os.path
import random
import threading

import pytest
from runtime_kit import echo, everywhere

from stackthreads import (
    CannotCross,
    Channel,
    Concurrent,
    future,
    new,
    reply,
    run,
    self_pid,
    spawn,
    this_node,
    touch,
)
from stackthreads.scheduler.remote import codec

Pair = collections.namedtuple("Pair", "left right")


class Outer:
    class Inner:
        @staticmethod
        def twice(number):
            return 2 * number


class Adder(Concurrent):
    async def add(self, left, right=1):
        return left + right


def arguments(*args):
    return args


@everywhere
async def test_tuples_of_any_size_and_depth_cross():
    atoms = None, "é", 2**70, self_pid(), Channel(), future(int), Adder(), Outer.Inner, os.path.join
    lookalikes = ("name", "os", "sep"), ("made", "tuple", ()), Pair(1, 2), (), "x" * 100_000
    for value in *atoms, *lookalikes:
        for _ in range(6):
            copy = await touch(future(echo, value, on=1))
            assert (copy, type(copy)) == (value, type(value))
            value = 1, value
    for size in range(len(atoms) + 1):
        assert await touch(future(arguments, *atoms[:size], on=1)) == atoms[:size]


@everywhere
async def test_a_list_inside_a_tuple_is_copied_once():
    def grow(channel, pair):
        pair[0].append(1)
        reply(channel, pair[1])

    items, channel = [], Channel()
    future(grow, channel, (items, items), on=1)
    assert (await touch(channel), items) == ([1], [])
    copy = await touch(future(arguments, channel, (items, items), on=1))
    assert copy[0] is channel and copy[1][0] is copy[1][1] is not items


async def call(method, *args):
    return await method(*args)


@everywhere
async def test_methods_cross():
    adder = await new(Adder, on=1)
    assert await touch(future(Outer.Inner.twice, 2, on=1)) == 4
    assert await touch(future(call, adder.add, 2, on=2)) == 3
    assert await adder.add(2, right=5) == 7
    assert (await touch(future(echo, adder.add, on=2))).__qualname__ == "Adder.add"


def test_a_name_that_is_gone_on_arrival_cannot_cross(monkeypatch):
    async def main():
        sent = future(echo, Outer.Inner, on=1)
        monkeypatch.delattr(Outer, "Inner")
        await touch(sent)

    with pytest.raises(CannotCross, match="rebuilding it raised.*Inner"):
        run(main, nodes=2)


@dataclasses.dataclass
class Point:
    x: int


@everywhere
async def test_values_are_copied():
    def change(points):
        points[0].x += 1
        return points

    points = [Point(1)]
    assert (await touch(future(change, points, on=1)), points) == ([Point(2)], [Point(1)])
    for value in None, True, 2**70, 1.5, "é\ud800", b"\x00", (1,), {"k": {1}}, Point, len, range(3):
        copy = await touch(future(echo, value, on=1))
        assert (copy, type(copy)) == (value, type(value))


@everywhere
async def test_lambdas_and_closures_cross():
    base = 3

    def factorial(number, *, floor=1):
        return floor if number == 0 else number * factorial(number - 1)

    assert await touch(future(lambda extra=1: factorial(base) + extra + this_node(), on=2)) == 9
    assert (await touch(future(lambda: lambda: Point(base), on=1)))() == Point(3)


@everywhere
async def test_a_value_that_cannot_cross_is_refused_where_it_is_sent():
    far = await touch(future(Channel, on=1))
    lock = threading.Lock()
    for attempt in (
        lambda: future(echo, lock, on=1),
        lambda: reply(far, lock),
        lambda: spawn(echo, lock, on=1),
    ):
        with pytest.raises(CannotCross, match="lock.*Concurrent"):
            attempt()
    with pytest.raises(CannotCross, match="result"):
        await touch(future(lambda: threading.Lock(), on=1))
    near = Channel()
    reply(near, lock)
    with pytest.raises(CannotCross):
        await touch(future(touch, near, on=1))
    assert await touch(near) is lock


@everywhere
async def test_the_functions_of_random_draw_from_the_generator_of_their_node():
    for draw in random.random, functools.partial(random.randint, 1, 10**15):
        assert len({await touch(future(draw, on=on)) for on in (1, 1, 2, 2)}) == 4
    own = random.Random(1)
    assert await touch(future(own.random, on=1)) == own.random()


def test_a_value_too_large_for_a_message_is_refused(monkeypatch):
    monkeypatch.setattr(codec, "MAX_BYTES", 1000)
    with pytest.raises(CannotCross, match="send it in parts"):
        run(lambda: future(len, bytes(1001), on=1), nodes=2)


LOCK, NAME = contextvars.ContextVar("lock", default=None), contextvars.ContextVar("name")


@everywhere
async def test_a_context_variable_that_cannot_cross_stays_behind():
    LOCK.set(threading.Lock()), NAME.set("crosses")
    assert await touch(future(lambda: (LOCK.get(), NAME.get()), on=1)) == (None, "crosses")

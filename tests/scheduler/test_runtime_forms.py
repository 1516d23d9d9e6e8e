"""Values that cross nodes without pickle arrive as they would with it."""

import collections
import os.path

import pytest
from runtime_kit import echo, everywhere

from stackthreads import CannotCross, Channel, Concurrent, future, new, reply, run, self_pid, touch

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


async def call(method, *args):
    return await method(*args)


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

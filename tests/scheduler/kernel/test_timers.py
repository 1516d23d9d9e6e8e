"""The order of timers."""

import contextlib
import random

import pytest
from runtime_kit import everywhere

from stackthreads import Channel, Timeout, future, kill, now, receive, reply, run, sleep, spawn, touch
from stackthreads.scheduler import settings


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


@pytest.mark.parametrize("seed", range(4))
def test_timers_fire_by_deadline_and_then_in_the_order_of_setting(seed):
    generator, expected, fired = random.Random(seed), {}, []

    async def waiter(number, gate):
        seconds = generator.choice([1, 1, 2, generator.uniform(1, 3)])
        await sleep(0)
        expected[number] = now() + seconds, len(order)
        order.append(number)
        with contextlib.suppress(Timeout):
            await touch(gate, seconds)
            return
        fired.append(number)

    async def main():
        gates = [Channel() for _ in range(120)]
        for number, gate in enumerate(gates):
            spawn(waiter, number, gate)
        await sleep(0.5)
        for number in generator.sample(range(120), 80):
            reply(gates[number], None)
            del expected[number]
        for _ in range(200):  # timers that come and go, so that the heap is rebuilt
            kill(spawn(receive, None, generator.random()))

    order = []
    with settings.overriding(settings.Overrides(real_waits=False)):
        run(main)
    assert fired == sorted(expected, key=expected.get)

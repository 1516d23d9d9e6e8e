"""Correct programs that an unfair or careless search would accuse: `polite_programs.py NAME`."""

import sys

from stackthreads import Channel, Concurrent, Timeout, future, new, now, poll, reply, run, sleep, spawn, touch


class Flag(Concurrent):
    up = False

    async def hoist(self):
        self.up = True

    async def is_up(self):
        return self.up


async def spin_on_yield():
    flag = Flag()
    spawn(lambda: flag.hoist(), on=1)
    while not flag.up:
        await sleep(0)


async def spin_on_poll():
    flag = Flag()
    spawn(lambda: flag.hoist(), on=1)
    while not flag.up:
        poll()


async def spin_on_remote_call():
    flag = await new(Flag, on=1)
    spawn(lambda: flag.hoist(), on=2)
    while not await flag.is_up():
        pass


async def spin_on_zero_timeout():
    channel = Channel()
    spawn(reply, channel, 1, on=1)
    while True:
        try:
            return await touch(channel, timeout=0)
        except Timeout:
            pass


async def spin_on_the_clock():
    while now() < 0.001:
        poll()


async def take_turns():
    turn = [0]

    async def player(me):
        for _ in range(3):
            while turn[0] % 3 != me:
                await sleep(0)
            turn[0] += 1

    for thread in [future(player, me) for me in (2, 1, 0)]:
        await touch(thread)


async def heartbeat():
    async def beat():
        while True:
            await sleep(0.01)

    spawn(beat, on=1, daemon=True)
    await sleep(0.1)


async def generous_timeout():
    for node in (1, 2, 1, 2):
        assert await touch(future(abs, -1, on=node), timeout=0.5) == 1


async def messages_keep_their_order():
    channel = Channel()

    def count(name):
        for number in range(4):
            reply(channel, (name, number))

    for node in (1, 2):
        spawn(count, node, on=node)
    got = [await touch(channel) for _ in range(8)]
    assert all([number for name, number in got if name == node] == [0, 1, 2, 3] for node in (1, 2))


async def timers_are_never_early_nor_very_late():
    async def nap(seconds):
        start = now()
        await sleep(seconds)
        assert seconds - 1e-9 <= now() - start < seconds + 0.11

    for thread in [future(nap, 0.04 * n, on=n % 3) for n in range(1, 7)]:
        await touch(thread)


NAMES = [name for name, value in list(globals().items()) if getattr(value, "__module__", "") == __name__][1:]

if __name__ == "__main__":
    run(globals()[sys.argv[1]], nodes=3)

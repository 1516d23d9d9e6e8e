"""Random programs: whatever the schedule, no channel value is lost or doubled, and no object is shared."""

import random

from runtime_kit import everywhere

from stackthreads import (
    Channel,
    Concurrent,
    NodeDown,
    ThreadKilled,
    Timeout,
    exclusive,
    future,
    kill,
    new,
    poll,
    reply,
    sleep,
    stop_node,
    touch,
    wait_any,
)


class Turnstile(Concurrent):
    inside = False

    @exclusive
    async def pass_through(self, seconds):
        assert not self.inside
        self.inside = True
        try:
            await sleep(seconds)
        finally:
            self.inside = False


async def consume(seed, channels, turnstiles):
    """Never returns. What it has taken, it reports as it dies."""
    *sources, report = channels
    rng, taken = random.Random(seed), []
    try:
        while True:
            source, timeout = rng.choice(sources), rng.choice([0, 0, 0.0002, 0.002, None])
            try:
                match rng.randrange(5):
                    case 0:
                        taken.append(await touch(await wait_any(*sources, timeout=timeout), 0))
                    case 1:
                        await rng.choice(turnstiles).pass_through(rng.choice([0, 0.0005]))
                    case 2:
                        poll()
                    case _:
                        taken.append(await touch(source, timeout))
            except Timeout:
                await sleep(0.0002)
    finally:
        reply(report, taken)


async def shake(seed):
    rng = random.Random(seed)
    sources, report = [await touch(future(Channel, on=on)) for on in range(3)], Channel()
    turnstiles = [await new(Turnstile, on=on) for on in range(2)]
    live, taken = [], []

    async def retire(consumer):
        kill(consumer.pid)
        try:
            await touch(consumer)
        except ThreadKilled:
            pass

    for value in range(30):
        reply(rng.choice(sources), value)
        if rng.random() < 0.5:
            live.append(future(consume, rng.random(), [*sources, report], turnstiles, on=rng.randrange(3)))
        if live and rng.random() < 0.3:
            await retire(live.pop(rng.randrange(len(live))))
        if rng.random() < 0.3:
            await sleep(0.0005)
    for consumer in live:
        await retire(consumer)
    for turnstile in turnstiles:
        await turnstile.pass_through(0)
    while len(taken) < 30:
        source = await wait_any(report, *sources)
        value = await touch(source)
        taken += value if source is report else [value]
    assert sorted(taken) == list(range(30))


@everywhere
async def test_values_survive_timeouts_and_kills():
    for seed in range(4):
        await shake(seed)


@everywhere
async def test_nothing_hangs_whenever_a_node_is_lost():
    async def relay(hops, turnstiles):
        await turnstiles[hops % 3].pass_through(0)
        if hops:
            await touch(future(touch, future(relay, hops - 1, turnstiles, on=hops % 3), on=(hops + 1) % 3))

    turnstiles = [await new(Turnstile, on=on) for on in range(3)]
    relays = [future(relay, hops, turnstiles) for hops in range(8)]
    await touch(relays[1])
    stop_node(2)
    for thread in relays:
        try:
            await touch(thread)
        except NodeDown as error:
            assert "node 2" in str(error)
    await turnstiles[1].pass_through(0)

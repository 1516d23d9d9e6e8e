"""The workloads on trio. Its tasks have no results, so they write to a list."""

from math import inf

from trio import Event, Lock, fail_after, open_memory_channel, open_nursery, sleep
from trio import run as run
from trio.lowlevel import cancel_shielded_checkpoint
from trio.testing import wait_all_tasks_blocked

from . import CLIENTS, NEVER, RING, SLOTS, STAGES, nap


async def into(results, function, *args):
    results.append(await function(*args))


async def fib(n):
    if n < 2:
        return n
    first = []
    async with open_nursery() as nursery:
        nursery.start_soon(into, first, fib, n - 1)
        second = await fib(n - 2)
    return first[0] + second


async def skynet(size, first=0):
    if size == 1:
        return first
    size //= 10
    results = []
    async with open_nursery() as nursery:
        for i in range(10):
            nursery.start_soon(into, results, skynet, size, first + i * size)
    return sum(results)


async def relay(inbox, outbox, count):
    for _ in range(count):
        outbox.send_nowait(await inbox.receive() + 1)


async def ring(laps, length=RING):
    senders, receivers = zip(*(open_memory_channel(inf) for _ in range(length)), strict=True)
    value = 0
    async with open_nursery() as nursery:
        for i in range(length - 1):
            nursery.start_soon(relay, receivers[i], senders[i + 1], laps)
        for _ in range(laps):
            senders[0].send_nowait(value + 1)
            value = await receivers[-1].receive()
    return value


async def ping_pong(trips):
    return await ring(trips, 2) // 2


async def pipeline(items):
    senders, receivers = zip(*(open_memory_channel(inf) for _ in range(STAGES + 1)), strict=True)
    total = 0
    async with open_nursery() as nursery:
        for i in range(STAGES):
            nursery.start_soon(relay, receivers[i], senders[i + 1], items)
        for item in range(items):
            senders[0].send_nowait(item)
        for _ in range(items):
            total += await receivers[-1].receive() - STAGES
    return total


async def buffer(items):
    (sender, receiver), total = open_memory_channel(SLOTS), 0

    async def produce():
        for item in range(items):
            await sender.send(item)

    async with open_nursery() as nursery:
        nursery.start_soon(produce)
        for _ in range(items):
            total += await receiver.receive()
    return total


async def bounded_pipeline(items):
    senders, receivers = zip(*(open_memory_channel(SLOTS) for _ in range(STAGES + 1)), strict=True)
    total = 0

    async def feed(outbox):
        for item in range(items):
            await outbox.send(item)

    async def stage(inbox, outbox):
        for _ in range(items):
            await outbox.send(await inbox.receive())

    async with open_nursery() as nursery:
        for i in range(STAGES):
            nursery.start_soon(stage, receivers[i], senders[i + 1])
        nursery.start_soon(feed, senders[0])
        for _ in range(items):
            total += await receivers[-1].receive()
    return total


async def contended(calls):
    lock, total = Lock(), 0

    async def add():
        nonlocal total
        async with lock:
            count = total
            await cancel_shielded_checkpoint()
            total = count + 1

    async def client():
        for _ in range(calls // CLIENTS):
            await add()

    async with open_nursery() as nursery:
        for _ in range(CLIENTS):
            nursery.start_soon(client)
    return total


async def blocked(count):
    gates, results = [Event() for _ in range(count)], []

    async def wait(gate):
        await gate.wait()
        results.append(1)

    async with open_nursery() as nursery:
        for gate in gates:
            nursery.start_soon(wait, gate)
        await wait_all_tasks_blocked()
        for gate in gates:
            gate.set()
    return sum(results)


async def sleeps(count):
    results = []

    async def sleeper(seconds):
        await sleep(seconds)
        results.append(1)

    async with open_nursery() as nursery:
        for i in range(count):
            nursery.start_soon(sleeper, nap(i))
    return sum(results)


async def timeouts(trips):
    (ping, pinged), (pong, ponged), value = open_memory_channel(inf), open_memory_channel(inf), 0

    async def answer():
        for _ in range(trips):
            with fail_after(NEVER):
                pong.send_nowait(await pinged.receive() + 1)

    async with open_nursery() as nursery:
        nursery.start_soon(answer)
        for _ in range(trips):
            ping.send_nowait(value)
            with fail_after(NEVER):
                value = await ponged.receive()
    return value

"""The workloads on asyncio, with either loop, and with eager tasks or ordinary ones."""

import asyncio
from asyncio import Lock, Queue, sleep, timeout
from functools import partial

from . import CLIENTS, NEVER, RING, SLOTS, STAGES, nap

start = asyncio.create_task


def run(main, size, uvloop=False, eager=False):
    global start
    with asyncio.Runner(loop_factory=__import__("uvloop").new_event_loop if uvloop else None) as runner:
        loop = runner.get_loop()
        # Making the task directly is quicker than going through eager_task_factory.
        start = partial(asyncio.Task, loop=loop, eager_start=True) if eager else loop.create_task
        return runner.run(main(size))


async def fib(n):
    if n < 2:
        return n
    first = start(fib(n - 1))
    second = await fib(n - 2)
    return await first + second


async def skynet(size, first=0):
    if size == 1:
        return first
    size //= 10
    total = 0
    for child in [start(skynet(size, first + i * size)) for i in range(10)]:
        total += await child
    return total


async def relay(inbox, outbox, count):
    for _ in range(count):
        outbox.put_nowait(await inbox.get() + 1)


async def ping_pong(trips):
    ping, pong, value = Queue(), Queue(), 0
    other = start(relay(ping, pong, trips))
    for _ in range(trips):
        ping.put_nowait(value)
        value = await pong.get()
    await other
    return value


async def ring(laps):
    links, value = [Queue() for _ in range(RING)], 0
    tasks = [start(relay(links[i], links[i + 1], laps)) for i in range(RING - 1)]
    for _ in range(laps):
        links[0].put_nowait(value + 1)
        value = await links[-1].get()
    await asyncio.wait(tasks)
    return value


async def pipeline(items):
    links, total = [Queue() for _ in range(STAGES + 1)], 0
    tasks = [start(relay(links[i], links[i + 1], items)) for i in range(STAGES)]
    for item in range(items):
        links[0].put_nowait(item)
    for _ in range(items):
        total += await links[-1].get() - STAGES
    await asyncio.wait(tasks)
    return total


async def buffer(items):
    values, total = Queue(SLOTS), 0

    async def produce():
        for item in range(items):
            await values.put(item)

    producer = start(produce())
    for _ in range(items):
        total += await values.get()
    await producer
    return total


async def bounded_pipeline(items):
    links, total = [Queue(SLOTS) for _ in range(STAGES + 1)], 0

    async def feed(outbox):
        for item in range(items):
            await outbox.put(item)

    async def stage(inbox, outbox):
        for _ in range(items):
            await outbox.put(await inbox.get())

    tasks = [*(start(stage(links[i], links[i + 1])) for i in range(STAGES)), start(feed(links[0]))]
    for _ in range(items):
        total += await links[-1].get()
    await asyncio.wait(tasks)
    return total


async def contended(calls):
    lock, total = Lock(), 0

    async def add():
        nonlocal total
        async with lock:
            count = total
            await sleep(0)
            total = count + 1

    async def client():
        for _ in range(calls // CLIENTS):
            await add()

    await asyncio.wait([start(client()) for _ in range(CLIENTS)])
    return total


async def total_of(tasks):
    total = 0
    for task in tasks:
        total += await task
    return total


async def blocked(count):
    async def wait(gate):
        return await gate

    loop = asyncio.get_running_loop()
    gates = [loop.create_future() for _ in range(count)]
    tasks = [start(wait(gate)) for gate in gates]
    await sleep(0)
    for gate in gates:
        gate.set_result(1)
    return await total_of(tasks)


async def sleeps(count):
    async def sleeper(seconds):
        await sleep(seconds)
        return 1

    return await total_of([start(sleeper(nap(i))) for i in range(count)])


async def timeouts(trips):
    ping, pong, value = Queue(), Queue(), 0

    async def answer():
        for _ in range(trips):
            async with timeout(NEVER):
                pong.put_nowait(await ping.get() + 1)

    other = start(answer())
    for _ in range(trips):
        ping.put_nowait(value)
        async with timeout(NEVER):
            value = await pong.get()
    await other
    return value

"""The workloads on stackthreads."""

from stackthreads import (
    Channel,
    Concurrent,
    exclusive,
    future,
    put,
    receive,
    reply,
    self_pid,
    send,
    sleep,
    touch,
)
from stackthreads import run as run

from . import CLIENTS, NEVER, RING, SLOTS, STAGES, nap


async def fib(n):
    if n < 2:
        return n
    first = future(fib, n - 1)
    second = await fib(n - 2)
    return await touch(first) + second


async def skynet(size, first=0):
    if size == 1:
        return first
    size //= 10
    total = 0
    for child in [future(skynet, size, first + i * size) for i in range(10)]:
        total += await touch(child)
    return total


async def relay(inbox, outbox, count):
    for _ in range(count):
        reply(outbox, await touch(inbox) + 1)


async def ping_pong(trips):
    ping, pong, value = Channel(), Channel(), 0
    future(relay, ping, pong, trips)
    for _ in range(trips):
        reply(ping, value)
        value = await touch(pong)
    return value


async def ring(laps):
    links, value = [Channel() for _ in range(RING)], 0
    for i in range(RING - 1):
        future(relay, links[i], links[i + 1], laps)
    for _ in range(laps):
        reply(links[0], value + 1)
        value = await touch(links[-1])
    return value


async def pipeline(items):
    links, total = [Channel() for _ in range(STAGES + 1)], 0
    for i in range(STAGES):
        future(relay, links[i], links[i + 1], items)
    for item in range(items):
        reply(links[0], item)
    for _ in range(items):
        total += await touch(links[-1]) - STAGES
    return total


async def buffer(items):
    values, total = Channel(SLOTS), 0

    async def produce():
        for item in range(items):
            await put(values, item)

    future(produce)
    for _ in range(items):
        total += await touch(values)
    return total


async def bounded_pipeline(items):
    links, total = [Channel(SLOTS) for _ in range(STAGES + 1)], 0

    async def feed(outbox):
        for item in range(items):
            await put(outbox, item)

    async def stage(inbox, outbox):
        for _ in range(items):
            await put(outbox, await touch(inbox))

    for i in range(STAGES):
        future(stage, links[i], links[i + 1])
    future(feed, links[0])
    for _ in range(items):
        total += await touch(links[-1])
    return total


async def relay_mail(to, count):
    for _ in range(count):
        send(to, await receive() + 1)


async def ping_pong_mail(trips):
    other, value = future(relay_mail, self_pid(), trips).pid, 0
    for _ in range(trips):
        send(other, value)
        value = await receive()
    return value


async def ring_mail(laps):
    first, value = self_pid(), 0
    for _ in range(RING - 1):
        first = future(relay_mail, first, laps).pid
    for _ in range(laps):
        send(first, value + 1)
        value = await receive()
    return value


class Counter(Concurrent):
    count = 0

    @exclusive
    async def add(self):
        count = self.count
        await sleep(0)
        self.count = count + 1


async def contended(calls):
    counter = Counter()

    async def client():
        for _ in range(calls // CLIENTS):
            await counter.add()

    for thread in [future(client) for _ in range(CLIENTS)]:
        await touch(thread)
    return counter.count


async def total_of(threads):
    total = 0
    for thread in threads:
        total += await touch(thread)
    return total


async def blocked(count):
    async def wait(gate):
        return await touch(gate)

    gates = [Channel() for _ in range(count)]
    threads = [future(wait, gate) for gate in gates]
    for gate in gates:
        reply(gate, 1)
    return await total_of(threads)


async def sleeps(count):
    async def sleeper(seconds):
        await sleep(seconds)
        return 1

    return await total_of([future(sleeper, nap(i)) for i in range(count)])


async def timeouts(trips):
    ping, pong, value = Channel(), Channel(), 0

    async def answer():
        for _ in range(trips):
            reply(pong, await touch(ping, NEVER) + 1)

    future(answer)
    for _ in range(trips):
        reply(ping, value)
        value = await touch(pong, NEVER)
    return value

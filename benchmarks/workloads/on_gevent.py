"""The workloads on gevent, without its record of who spawned whom."""

import gevent
from gevent import joinall, sleep, spawn
from gevent.event import AsyncResult
from gevent.lock import Semaphore
from gevent.queue import SimpleQueue

from . import CLIENTS, NEVER, RING, SLOTS, STAGES, nap

gevent.config.track_greenlet_tree = False


def run(main, size):
    return main(size)


def fib(n):
    if n < 2:
        return n
    first = spawn(fib, n - 1)
    second = fib(n - 2)
    return first.get() + second


def skynet(size, first=0):
    if size == 1:
        return first
    size //= 10
    return total_of([spawn(skynet, size, first + i * size) for i in range(10)])


def total_of(greenlets):
    total = 0
    for greenlet in greenlets:
        total += greenlet.get()
    return total


def relay(inbox, outbox, count):
    for _ in range(count):
        outbox.put(inbox.get() + 1)


def ping_pong(trips):
    ping, pong, value = SimpleQueue(), SimpleQueue(), 0
    spawn(relay, ping, pong, trips)
    for _ in range(trips):
        ping.put(value)
        value = pong.get()
    return value


def ring(laps):
    links, value = [SimpleQueue() for _ in range(RING)], 0
    for i in range(RING - 1):
        spawn(relay, links[i], links[i + 1], laps)
    for _ in range(laps):
        links[0].put(value + 1)
        value = links[-1].get()
    return value


def pipeline(items):
    links, total = [SimpleQueue() for _ in range(STAGES + 1)], 0
    for i in range(STAGES):
        spawn(relay, links[i], links[i + 1], items)
    for item in range(items):
        links[0].put(item)
    for _ in range(items):
        total += links[-1].get() - STAGES
    return total


def buffer(items):
    values, total = SimpleQueue(SLOTS), 0

    def produce():
        for item in range(items):
            values.put(item)

    spawn(produce)
    for _ in range(items):
        total += values.get()
    return total


def bounded_pipeline(items):
    links, total = [SimpleQueue(SLOTS) for _ in range(STAGES + 1)], 0

    def feed(outbox):
        for item in range(items):
            outbox.put(item)

    def stage(inbox, outbox):
        for _ in range(items):
            outbox.put(inbox.get())

    for i in range(STAGES):
        spawn(stage, links[i], links[i + 1])
    spawn(feed, links[0])
    for _ in range(items):
        total += links[-1].get()
    return total


def contended(calls):
    lock, total = Semaphore(), 0

    def add():
        nonlocal total
        with lock:
            count = total
            sleep(0)
            total = count + 1

    def client():
        for _ in range(calls // CLIENTS):
            add()

    joinall([spawn(client) for _ in range(CLIENTS)])
    return total


def blocked(count):
    gates = [AsyncResult() for _ in range(count)]
    greenlets = [spawn(gate.get) for gate in gates]
    spawn(int).join()  # greenlets start in order, so all the others have blocked
    for gate in gates:
        gate.set(1)
    return total_of(greenlets)


def sleeps(count):
    def sleeper(seconds):
        sleep(seconds)
        return 1

    return total_of([spawn(sleeper, nap(i)) for i in range(count)])


def timeouts(trips):
    ping, pong, value = SimpleQueue(), SimpleQueue(), 0

    def answer():
        for _ in range(trips):
            pong.put(ping.get(timeout=NEVER) + 1)

    spawn(answer)
    for _ in range(trips):
        ping.put(value)
        value = pong.get(timeout=NEVER)
    return value

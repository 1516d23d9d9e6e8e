"""An operation costs the same in a long mailbox or queue, and on 64 nodes; also copying and import."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

from harness import Row, main, race

from stackthreads import (
    Channel,
    Concurrent,
    exclusive,
    future,
    node_count,
    receive,
    reply,
    run,
    self_pid,
    send,
    sleep,
    touch,
)  # fmt: skip

GROWTH = 2
"""A cost is flat if it grows less than this, which leaves room for the caches and the garbage collector."""


async def mailbox(length, match=None):
    me = self_pid()
    for number in range(length):
        send(me, number)
    for number in range(length):
        assert await receive(match) == number


async def channel(length):
    values = Channel()
    for number in range(length):
        reply(values, number)
    for number in range(length):
        assert await touch(values) == number


async def take(values):
    return await touch(values)


async def in_order(threads):
    for number, thread in enumerate(threads):
        assert await touch(thread) == number


async def takers(length):
    values = Channel()
    threads = [future(take, values) for _ in range(length)]
    for number in range(length):
        reply(values, number)
    await in_order(threads)


class Desk(Concurrent):
    served = 0

    @exclusive
    async def serve(self):
        if not self.served:
            await sleep(0)
        self.served += 1
        return self.served - 1


async def queued_calls(length):
    desk = Desk()
    await in_order([future(desk.serve) for _ in range(length)])


async def yielding(number):
    await sleep(0)
    return number


async def ready_threads(length):
    await in_order([future(yielding, number) for number in range(length)])


def echo(value):
    return value


async def remote_futures(count, value=1):
    for number in range(count):
        assert await touch(future(echo, value, on=1 + number % (node_count() - 1))) == value


QUEUES = {
    "a mailbox": mailbox,
    "a mailbox read with a match": partial(mailbox, match=lambda message: message >= 0),
    "a channel's values": channel,
    "a channel's takers": takers,
    "an object's queue": queued_calls,
    "the ready queue": ready_threads,
}


def repeat(times: int, action: Callable[..., object], *args: object) -> None:
    for _ in range(times):
        action(*args)


def flat(work: str, small: str, count: int, actions: list[Callable[[], object]], rounds: int) -> Row:
    costs = race(dict(zip((small, "large"), actions, strict=True)), rounds)
    costs = {name: seconds / count * 1e6 for name, seconds in costs.items()}
    return Row(
        work, "µs", costs["large"], limit=round(GROWTH * costs[small], 2), beside={small: costs[small]}
    )


def import_seconds(module: str) -> float:
    timing = f"from time import perf_counter as t; start = t(); from {module} import *; print(t() - start)"
    return float(subprocess.check_output([sys.executable, "-c", timing]))


def rows(quick: bool) -> Iterator[Row]:
    length, calls, rounds = (100, 100, 1) if quick else (50_000, 5000, 2)
    run(remote_futures, 1, nodes=2)  # the first run imports the transport
    for name, work in QUEUES.items():
        actions = [partial(repeat, 10, run, work, length // 10), partial(run, work, length)]
        yield flat(f"{name}, {length:,} long", f"{length // 10:,} long", length, actions, rounds)
    actions = [partial(run, remote_futures, calls, nodes=nodes) for nodes in (2, 64)]
    yield flat("a remote future among 64 sim nodes", "2 nodes", calls, actions, rounds)
    for size in length // 10, length:
        value = [(number, str(number)) for number in range(size)]
        costs = race(
            {
                "ours": partial(run, remote_futures, 2, value, nodes=2),
                "pickle": partial(repeat, 4, lambda value: pickle.loads(pickle.dumps(value)), value),
            },
            rounds,
        )
        costs = {name: seconds / 4 / size * 1e6 for name, seconds in costs.items()}
        yield Row(f"copying {size:,} pairs between sim nodes", "µs a pair", costs.pop("ours"), beside=costs)
    runs = calls // 10
    yield Row("an empty run", "µs", race({"": partial(repeat, runs, run, echo, 1)}, rounds)[""] / runs * 1e6)
    imports = {
        name: min(import_seconds(name) for _ in range(rounds)) * 1e3 for name in ("stackthreads", "asyncio")
    }
    yield Row("import", "ms", imports.pop("stackthreads"), imports)


if __name__ == "__main__":
    main(rows)

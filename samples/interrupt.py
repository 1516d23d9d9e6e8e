"""A request that interrupts a busy thread, and runs on top of it.

`break worker`, `continue`, and step to `poll()`. The debugger asks whether to trace the request: `s` enters
it, on top of the worker, and `n` lets it run unseen. `set on-message next` answers for good.
"""

from stackthreads import Channel, future, poll, reply, run, touch


async def visitor() -> str:
    return "served in the middle of the work"


async def worker(started: Channel[bool]) -> int:
    reply(started, True)
    total = 0
    for number in range(3):
        total += number
        poll()
    return total


async def main() -> None:
    started = Channel[bool]()
    work = future(worker, started, on=1)
    await touch(started)
    print(await touch(future(visitor, on=1)))
    print(await touch(work))


if __name__ == "__main__":
    run(main, nodes=2)

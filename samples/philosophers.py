"""Dining philosophers: each takes the left fork and then the right, and all may starve.

A plain run passes, because each has eaten before the next gets hungry.

    stdb explore philosophers.py

Run the command that it prints, and ask `why`. The cure is in philosophers_fixed.py.
"""

from stackthreads import Channel, future, reply, run, sleep, touch

SEATS = 5


async def philosopher(seat: int, forks: list[Channel[str]]) -> None:
    first, second = seat, (seat + 1) % SEATS
    await sleep(0.01 * seat)  # think
    await touch(forks[first])
    await sleep(0.001)  # reach across
    await touch(forks[second])
    print(f"philosopher {seat} eats")
    reply(forks[second], "fork")
    reply(forks[first], "fork")


async def main() -> None:
    forks: list[Channel[str]] = [Channel() for _ in range(SEATS)]
    for fork in forks:
        reply(fork, "fork")
    for meal in [future(philosopher, seat, forks) for seat in range(SEATS)]:
        await touch(meal)


if __name__ == "__main__":
    run(main)

"""philosophers.py, cured: all take the lower-numbered fork first, so no cycle can form.

    stdb explore philosophers_fixed.py

It finds no failure.
"""

from stackthreads import Channel, future, reply, run, sleep, touch

SEATS = 5


async def philosopher(seat: int, forks: list[Channel[str]]) -> None:
    first, second = sorted([seat, (seat + 1) % SEATS])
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

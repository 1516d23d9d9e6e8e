"""A deadlock: each of two friends bows, and waits for the other to bow back.

`continue` stops with the chain of waits, and the cycle marked. Select a thread with `thread PID` to see its
frames and variables, and ask `why PID` of any of them.
"""

from __future__ import annotations

from stackthreads import Concurrent, exclusive, future, run, sleep, touch


class Friend(Concurrent):
    def __init__(self, name: str) -> None:
        self.name = name

    @exclusive
    async def bow(self, other: Friend) -> None:
        await sleep(0.01)
        await other.bow_back(self.name)

    @exclusive
    async def bow_back(self, to: str) -> None:
        print(f"{self.name} bows back to {to}")


async def main() -> None:
    left, right = Friend("left"), Friend("right")
    bows = [future(left.bow, right), future(right.bow, left)]
    for bow in bows:
        await touch(bow)


if __name__ == "__main__":
    run(main)

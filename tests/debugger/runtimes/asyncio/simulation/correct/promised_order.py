"""What asyncio promises of order, and what any clock promises."""

import asyncio
import datetime
import time
from time import monotonic


async def main():
    loop, order, gate = asyncio.get_running_loop(), [], asyncio.Semaphore(1)

    async def take_turn(number):
        async with gate:
            await asyncio.sleep(0.002)
            order.append(number)

    async def nap(number, seconds):
        await asyncio.sleep(seconds)
        order.append(number)

    for number in range(3):
        loop.call_soon(order.append, number)
    await asyncio.gather(*map(take_turn, range(3, 6)))
    await asyncio.gather(nap(14, 0.02), *(nap(number, 0.01) for number in range(6, 14)))
    assert order == list(range(15)), order

    clocks = loop.time, monotonic, time.time, time.perf_counter, lambda: datetime.datetime.now().timestamp()
    before = [clock() for clock in clocks]
    await asyncio.sleep(3600)
    time.sleep(60)
    assert all(3660 <= clock() - then < 3661 for clock, then in zip(clocks, before, strict=True))


if __name__ == "__main__":
    asyncio.run(main())

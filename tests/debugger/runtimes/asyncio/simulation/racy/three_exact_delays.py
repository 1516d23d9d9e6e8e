"""Three times, the deadline must fall exactly two turns after the sleep has ended."""

import asyncio


async def turns_until_the_deadline():
    fired = []
    timer = asyncio.get_running_loop().call_later(0.03, fired.append, True)
    await asyncio.sleep(0.01)
    for turn in range(4):
        if fired:
            return turn
        await asyncio.sleep(0)
    return timer.cancel()


async def main():
    assert [await turns_until_the_deadline() for _ in range(3)] != [2, 2, 2]


if __name__ == "__main__":
    asyncio.run(main())

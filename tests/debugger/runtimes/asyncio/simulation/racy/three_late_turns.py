"""Each of three checks is passed only if a sleep and a later deadline fall due in one turn."""

import asyncio


async def slips():
    fired = []
    timer = asyncio.get_running_loop().call_later(0.03, fired.append, True)
    for _ in range(3):
        await asyncio.sleep(0)
    await asyncio.sleep(0.01)
    timer.cancel()
    for _ in range(3):
        await asyncio.sleep(0)
    return bool(fired)


async def main():
    slipped = [await slips() for _ in range(5)]
    assert slipped != [True, False, True, False, True]


if __name__ == "__main__":
    asyncio.run(main())

"""The set that `wait` returns is taken to be in order."""

import asyncio


async def main():
    done, _ = await asyncio.wait([asyncio.create_task(asyncio.sleep(0, number)) for number in range(2)])
    assert [task.result() for task in done] == [0, 1]


if __name__ == "__main__":
    asyncio.run(main())

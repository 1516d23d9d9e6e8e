"""Two jobs are taken to end in the order in which they were started."""

import asyncio


async def main():
    saved = []

    async def save(version):
        saved.append(await asyncio.to_thread(int, version))

    first = asyncio.create_task(save("1"))
    await asyncio.sleep(0.02)
    await asyncio.gather(first, save("2"))
    assert saved == [1, 2]


if __name__ == "__main__":
    asyncio.run(main())

"""A download that gives up while it queues must not strand the one behind it."""

import asyncio

import anyio


async def main():
    slots = anyio.CapacityLimiter(1)

    async def download(patience):
        try:
            async with asyncio.timeout(patience), slots:
                await asyncio.sleep(0.01)
        except TimeoutError:
            pass

    await asyncio.gather(download(None), download(0.05), download(None))


if __name__ == "__main__":
    asyncio.run(main())

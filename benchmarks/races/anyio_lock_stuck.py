"""A caller that gives up on a lock must leave it to the next."""

import asyncio

import anyio


async def main():
    lock = anyio.Lock()

    async def write_report():
        async with lock:
            await asyncio.sleep(0.01)

    async def peek():
        try:
            async with asyncio.timeout(0.03), lock:
                pass
        except TimeoutError:
            pass

    await asyncio.gather(write_report(), peek())
    await write_report()


if __name__ == "__main__":
    asyncio.run(main())

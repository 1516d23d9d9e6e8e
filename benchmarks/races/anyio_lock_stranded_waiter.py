"""Whoever asks for a free lock gets it, whatever became of earlier waiters."""

import asyncio

import anyio


async def main():
    lock = anyio.Lock()

    async def update(arrives, patience=None):
        await asyncio.sleep(arrives)
        try:
            async with asyncio.timeout(patience), lock:
                await asyncio.sleep(0.02)
        except TimeoutError:
            pass

    async def update_twice():
        await update(0)
        async with lock:
            pass

    await asyncio.gather(update_twice(), update(0.005, patience=0.05))


if __name__ == "__main__":
    asyncio.run(main())

"""An `await` that never suspends starves the task that it waits for."""

import asyncio


async def main():
    ready, loaded = asyncio.Event(), []
    loop = asyncio.get_running_loop()
    loop.call_later(0.01, loop.call_soon, loop.call_soon, loaded.append, 1)
    loop.call_later(0.03, ready.set)
    while not loaded:
        await ready.wait()


if __name__ == "__main__":
    asyncio.run(main())

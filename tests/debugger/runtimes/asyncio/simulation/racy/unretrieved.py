"""A task that nobody awaits fails if it finds the connection closed."""

import asyncio

background = set()


async def main():
    state = {"connection": "open"}

    async def flush():
        await asyncio.sleep(0.005)
        await asyncio.sleep(0.005)
        state["connection"].upper()

    background.add(asyncio.create_task(flush()))
    await asyncio.sleep(0.03)
    del state["connection"]
    await asyncio.sleep(1)


if __name__ == "__main__":
    asyncio.run(main())

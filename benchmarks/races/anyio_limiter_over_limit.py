"""A limiter with one token admits one task at a time."""

import asyncio

import anyio


async def main():
    printer, printing = anyio.CapacityLimiter(1), []

    async def print_page(name, arrives):
        await asyncio.sleep(arrives)
        async with printer:
            printing.append(name)
            await asyncio.sleep(0.02)
            assert printing == [name], f"{printing} print at once"
            printing.remove(name)

    await asyncio.gather(print_page("a", 0), print_page("b", 0.01), print_page("c", 0.07))


if __name__ == "__main__":
    asyncio.run(main())

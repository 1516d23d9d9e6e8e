"""A query that times out is dropped without a fuss."""

import asyncio

import aiosqlite


async def main():
    async with aiosqlite.connect(":memory:") as database:
        await database.execute("create table orders (id)")
        try:
            async with asyncio.timeout(0.05):
                await database.execute("insert into orders values (1)")
        except TimeoutError:
            pass
        await database.execute("select count(*) from orders")


if __name__ == "__main__":
    asyncio.run(main())

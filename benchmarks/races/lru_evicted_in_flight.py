"""An entry may be pushed out of a full cache at any time."""

import asyncio

from async_lru import alru_cache


async def main():
    @alru_cache(maxsize=1, ttl=60)
    async def profile(user):
        await asyncio.sleep(0.01)
        return user.title()

    async def visit(user, arrives):
        await asyncio.sleep(arrives)
        return await profile(user)

    assert await asyncio.gather(visit("ada", 0), visit("bob", 0.03)) == ["Ada", "Bob"]


if __name__ == "__main__":
    asyncio.run(main())

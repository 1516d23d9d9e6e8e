"""A result is set after its wait has timed out. The error passes through no frame of the program."""

import asyncio
from contextlib import suppress


async def main():
    loop = asyncio.get_running_loop()
    answer = loop.create_future()
    loop.call_later(0.01, loop.call_soon, answer.set_result, 42)
    with suppress(TimeoutError):
        async with asyncio.timeout(0.03):
            await answer
    await asyncio.sleep(1)


if __name__ == "__main__":
    asyncio.run(main())

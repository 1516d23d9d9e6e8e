"""An aiohttp client: `client.py PORT REQUESTS BODY_SIZE`. It prints the seconds that its requests took."""

import asyncio
import sys
import time

import aiohttp


async def main(port: int, requests: int, size: int) -> None:
    async with aiohttp.ClientSession() as session:
        began, received = time.perf_counter(), 0
        for _ in range(requests):
            async with session.get(f"http://127.0.0.1:{port}/{size}") as response:
                received += len(await response.read())
        print(time.perf_counter() - began, flush=True)
        assert received == requests * size  # done


asyncio.run(main(*map(int, sys.argv[1:])))

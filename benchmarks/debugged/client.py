"""An aiohttp client: `client.py PORT REQUESTS...`. It prints the seconds that each batch of requests took."""

import asyncio
import sys
import time

import aiohttp

SIZE = 100


async def main(port: int, *batches: int) -> None:
    async with aiohttp.ClientSession() as session:
        for requests in batches:
            began, received = time.perf_counter(), 0
            for _ in range(requests):
                async with session.get(f"http://127.0.0.1:{port}/{SIZE}") as response:
                    received += len(await response.read())
            print(time.perf_counter() - began, flush=True)
            assert received == requests * SIZE  # done


asyncio.run(main(*map(int, sys.argv[1:])))

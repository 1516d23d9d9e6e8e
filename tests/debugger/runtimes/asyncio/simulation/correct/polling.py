"""Polling is no spin, while a timer or an OS thread can end it."""

import asyncio
import threading
import time


async def main():
    done = []
    asyncio.get_running_loop().call_later(0.02, done.append, "timer")
    while not done:
        await asyncio.sleep(0)
    threading.Timer(0.01, done.clear).start()
    while done:
        await asyncio.sleep(0)
    deadline = time.monotonic() + 0.2
    while time.monotonic() < deadline:
        pass


if __name__ == "__main__":
    asyncio.run(main())

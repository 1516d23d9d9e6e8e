"""An OS thread spins until the loop sets a flag, and then the loop spins until a thread does."""

import asyncio
import threading

flags = set()


def spin_until(flag):
    while flag not in flags:
        pass


async def main():
    job = asyncio.create_task(asyncio.to_thread(spin_until, "loop"))
    await asyncio.sleep(30)
    flags.add("loop")
    await job
    threading.Timer(30, flags.add, ["thread"]).start()
    spin_until("thread")


if __name__ == "__main__":
    asyncio.run(main())

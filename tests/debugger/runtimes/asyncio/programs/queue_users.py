import asyncio
import sys


async def fill(queue):
    for number in range(3):
        await queue.put(number)  # @fill


async def two_lines(queue):
    await fill(queue)
    queue.put_nowait(3)  # @last


async def two_tasks(queue):
    await fill(queue)
    await asyncio.create_task(fill(queue), name="other")


async def new_queues(queue):
    for each in range(50):
        await fill(queue if each == 49 else asyncio.Queue())


async def passed_on(queue):
    first, second = asyncio.create_task(queue.get()), asyncio.create_task(queue.get())
    await asyncio.sleep(0)
    queue.put_nowait(0)  # @passed
    first.cancel()
    await second


async def drain(queue):
    while True:
        await queue.get()  # @drain


async def main():
    queue = asyncio.Queue()
    await globals()[sys.argv[1]](queue)
    task = asyncio.create_task(drain(queue), name="drain")
    await asyncio.sleep(0)
    task.cancel()  # @still


asyncio.run(main())

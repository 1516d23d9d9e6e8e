"""After a timeout nobody lets the worker go on."""

import asyncio
import time


class Worker:
    may_finish = False

    def run(self):
        time.sleep(0.01)
        while not self.may_finish:
            pass


async def main():
    worker = Worker()
    job = asyncio.create_task(asyncio.to_thread(worker.run))
    try:
        async with asyncio.timeout(0.03):
            await asyncio.sleep(0.005)
            worker.may_finish = True
    except TimeoutError:
        pass
    await job


if __name__ == "__main__":
    asyncio.run(main())

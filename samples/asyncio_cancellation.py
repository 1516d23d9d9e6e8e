"""A task swallows its cancellation, so shutdown hangs.

`continue` stops when nothing can go on, and says that the worker was cancelled, by whom, and that it has gone
on. To see where that was lost: `catch throw CancelledError thread worker`, `run`, and `next`.
"""

import asyncio


async def worker(jobs: asyncio.Queue[str]) -> None:
    while True:
        try:
            job = await jobs.get()
            print("sent", job)
            jobs.task_done()
        except BaseException as error:  # CancelledError is one: this should be `Exception`
            print("going on after", type(error).__name__)


async def main() -> None:
    jobs = asyncio.Queue[str]()
    sending = asyncio.create_task(worker(jobs), name="worker")
    await jobs.put("an invoice")
    await jobs.join()
    sending.cancel()
    await asyncio.wait([sending])
    print("shut down")


if __name__ == "__main__":
    asyncio.run(main())

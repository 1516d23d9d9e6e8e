"""A result that comes after the timeout is dropped, and then polled for."""

import asyncio
import threading


async def main():
    loop, results = asyncio.get_running_loop(), []
    answer = loop.create_future()

    def deliver():
        if not answer.done():
            answer.set_result(None)
            results.append(1)

    threading.Timer(0.01, loop.call_soon_threadsafe, [deliver]).start()
    try:
        await asyncio.wait_for(answer, 0.05)
    except TimeoutError:
        pass
    while not results:
        await asyncio.sleep(0)


if __name__ == "__main__":
    asyncio.run(main())

"""Two loops, a pool that is never shut down, a daemon, and all of `threading`'s ways to wait."""

import asyncio
import queue
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

pool = ThreadPoolExecutor(2)


def serve(requests, changed, results):
    while True:
        request = requests.get()
        with changed:
            results.append(request)
            changed.notify_all()


async def main():
    loop, other = asyncio.get_running_loop(), asyncio.new_event_loop()
    thread = threading.Thread(target=other.run_forever)
    thread.start()
    assert await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01, 7), other)) == 7
    other.call_soon_threadsafe(other.stop)
    thread.join()
    assert not thread.is_alive()
    other.close()

    barrier = threading.Barrier(2)
    assert sorted(await asyncio.gather(*(loop.run_in_executor(pool, barrier.wait) for _ in "ab"))) == [0, 1]

    requests, changed, results = queue.Queue(), threading.Condition(), []
    threading.Thread(target=serve, args=(requests, changed, results), daemon=True).start()
    requests.put(1)
    with changed:
        assert changed.wait_for(lambda: results, timeout=5)
    began = time.monotonic()
    assert not threading.Event().wait(100) and time.monotonic() - began >= 100

    left, right = socket.socketpair()
    with left, right:
        reading = loop.run_in_executor(pool, left.recv, 10)
        await asyncio.sleep(0.01)
        right.send(b"x")
        assert await reading == b"x"


if __name__ == "__main__":
    asyncio.run(main())

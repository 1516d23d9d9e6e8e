"""Usage: WORK SIZE. Ordinary asyncio and threaded work. What does not loop for ever prints its seconds."""

import asyncio
import socket
import sys
import threading
import time


def never_called():
    return None  # elsewhere


async def waiter(gate):
    await gate.wait()


async def crowd(size):
    async with asyncio.TaskGroup() as group:
        for _ in range(size):
            group.create_task(waiter(asyncio.Event()))
        group.create_task(count(), name="counter")


async def count():
    number = 0
    while True:
        await asyncio.sleep(0)
        number += 1  # loop


def spin():
    number = 0
    while True:
        number += 1  # spin


async def threaded(size):
    threading.Thread(target=spin).start()


async def stage(source, sink, size):
    for _ in range(size):
        await sink.put(await source.get() + 1)


async def pipeline(size):
    queues = [asyncio.Queue(16) for _ in range(5)]
    stages = [asyncio.create_task(stage(a, b, size)) for a, b in zip(queues, queues[1:], strict=False)]

    async def feed():
        for number in range(size):
            await queues[0].put(number)

    began, feeder = time.perf_counter(), asyncio.create_task(feed())
    assert [await queues[-1].get() for _ in range(size)] == list(range(4, size + 4))
    await asyncio.gather(feeder, *stages)
    print("seconds:", time.perf_counter() - began)


async def requests(size):
    import aiohttp.web

    async def page(request):
        return aiohttp.web.json_response({"path": request.path})

    async def client(session):
        for _ in range(size // 10):
            async with session.get(url) as response:
                assert await response.json() == {"path": "/"}

    app, listener = aiohttp.web.Application(), socket.create_server(("127.0.0.1", 0))
    app.router.add_get("/", page)
    runner, url = aiohttp.web.AppRunner(app), f"http://127.0.0.1:{listener.getsockname()[1]}/"
    await runner.setup()
    await aiohttp.web.SockSite(runner, listener).start()
    async with aiohttp.ClientSession() as session:
        began = time.perf_counter()
        await asyncio.gather(*(client(session) for _ in range(10)))
        print("seconds:", time.perf_counter() - began)
    await runner.cleanup()


asyncio.run(globals()[sys.argv[1]](int(sys.argv[2])))

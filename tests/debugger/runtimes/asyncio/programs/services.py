"""A server and its client on loopback, in one process: `services.py LIBRARY`.

The handler stands at a lock while the client waits for its answer, and then `main` comes to its marked line.
"""

import asyncio
import socket
import sys

listener = socket.create_server(("127.0.0.1", 0))
ADDRESS = f"127.0.0.1:{listener.getsockname()[1]}"
stock, arrived = asyncio.Lock(), asyncio.Event()


async def handle():
    arrived.set()  # @handle
    async with stock:
        return "pong"


async def with_aiohttp():
    import aiohttp.web

    async def page(request):
        return aiohttp.web.Response(text=await handle())

    app = aiohttp.web.Application()
    app.router.add_get("/", page)
    runner = aiohttp.web.AppRunner(app)
    await runner.setup()
    await aiohttp.web.SockSite(runner, listener).start()
    async with aiohttp.ClientSession() as session, session.get(f"http://{ADDRESS}/") as response:
        print(await response.text())
    await runner.cleanup()


async def with_fastapi():
    import fastapi
    import httpx
    import uvicorn

    app = fastapi.FastAPI()
    app.get("/")(handle)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    serving = asyncio.create_task(server.serve([listener]))
    async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
        print((await client.get(f"http://{ADDRESS}/")).json())
    server.should_exit = True
    await serving


async def with_websockets():
    from websockets.asyncio.client import connect
    from websockets.asyncio.server import serve

    async def answer(connection):
        await connection.recv()
        await connection.send(await handle())

    async with serve(answer, sock=listener), connect(f"ws://{ADDRESS}", proxy=None) as connection:
        await connection.send("ping")
        print(await connection.recv())


async def with_anyio():
    import anyio

    async def guarded(lock):
        async with lock:
            await handle()

    lock = anyio.Lock()
    with anyio.fail_after(60):
        async with anyio.create_task_group() as group:
            group.start_soon(guarded, lock, name="first")
            group.start_soon(guarded, lock, name="second")
    print("pong")


async def main():
    async with stock:
        client = asyncio.create_task(globals()[f"with_{sys.argv[1]}"](), name="client")
        await arrived.wait()
        for _ in range(20):
            await asyncio.sleep(0)
        print("ping")  # @still
    await client


asyncio.run(main())

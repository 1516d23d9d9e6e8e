"""aiohttp's client and server on a fixed port: a large body, a file, a stream and a web socket."""

import asyncio
from pathlib import Path

import aiohttp
from aiohttp import web

BODY = bytes(range(256)) * 12_000


async def echo(request):
    return web.Response(body=await request.read())


async def source(request):
    return web.FileResponse(__file__)


async def talk(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    async for message in socket:
        await socket.send_str(message.data.upper())
    return socket


async def main():
    app = web.Application(client_max_size=2 * len(BODY))
    app.add_routes([web.post("/echo", echo), web.get("/source", source), web.get("/talk", talk)])
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "localhost", 18080).start()
    async with aiohttp.ClientSession("http://localhost:18080") as session:

        async def fetch(method, path, data=None):
            async with session.request(method, path, data=data) as response:
                return await response.read()

        bodies = await asyncio.gather(fetch("POST", "/echo", BODY), fetch("GET", "/source"))
        assert bodies == [BODY, Path(__file__).read_bytes()]
        async with session.ws_connect("/talk") as socket:
            await socket.send_str("hello")
            assert await socket.receive_str() == "HELLO"
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())

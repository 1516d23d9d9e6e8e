"""With one connection allowed, a request that times out in the queue must not block later ones."""

import asyncio

import aiohttp


async def answer(reader, writer):
    try:
        while await reader.readuntil(b"\r\n\r\n"):
            await asyncio.sleep(0.01)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=1)) as session:

        async def fetch(patience=None, arrives=0):
            await asyncio.sleep(arrives)
            try:
                async with session.get(url, timeout=aiohttp.ClientTimeout(patience)) as response:
                    return await response.text()
            except TimeoutError:
                return None

        answers = await asyncio.gather(fetch(), fetch(patience=0.05), fetch(), fetch(arrives=0.5))
        assert answers[-1] == "ok"
    server.close()


if __name__ == "__main__":
    asyncio.run(main())

"""A request that is cancelled in the queue must not use up the pool's only connection."""

import asyncio

import httpcore2


async def answer(reader, writer):
    try:
        await reader.readuntil(b"\r\n\r\n")
        await asyncio.sleep(0.01)
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok")
    except (asyncio.IncompleteReadError, ConnectionError):
        pass
    writer.close()


async def main():
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    async with httpcore2.AsyncConnectionPool(max_connections=1) as pool:

        async def impatient():
            try:
                async with asyncio.timeout(0.06):
                    await pool.request("GET", url)
            except TimeoutError:
                pass

        await asyncio.gather(pool.request("GET", url), impatient())
        assert (await pool.request("GET", url)).content == b"ok"
    server.close()


if __name__ == "__main__":
    asyncio.run(main())

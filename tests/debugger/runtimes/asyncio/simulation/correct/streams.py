"""A client that tries until its server is up; a Unix socket; and a signal."""

import asyncio
import os
import signal
import tempfile


async def echo(reader, writer):
    writer.write(await reader.read())
    await writer.drain()
    writer.close()


async def ask(connect):
    while True:
        try:
            reader, writer = await connect()
            break
        except (ConnectionRefusedError, FileNotFoundError):
            await asyncio.sleep(0.01)
    writer.write(b"one ")
    await asyncio.sleep(0)
    writer.write(b"two")
    writer.write_eof()
    assert await reader.read() == b"one two"
    writer.close()
    await writer.wait_closed()


async def main():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "echo")
        clients = asyncio.gather(
            ask(lambda: asyncio.open_connection("127.0.0.1", 18084)),
            ask(lambda: asyncio.open_unix_connection(path)),
        )
        await asyncio.sleep(0.025)
        async with await asyncio.start_server(echo, port=18084), await asyncio.start_unix_server(echo, path):
            await clients

    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, stop.set)
    signal.raise_signal(signal.SIGUSR1)
    await stop.wait()


if __name__ == "__main__":
    asyncio.run(main())

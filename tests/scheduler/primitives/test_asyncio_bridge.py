"""Waiting for asyncio."""

import asyncio

import pytest
from runtime_kit import everywhere

from stackthreads import from_asyncio, future, kill, spawn, touch


@everywhere(without=["seeds"])
async def test_threads_wait_for_asyncio_while_others_run():
    async def converse():
        async def shout(reader, writer):
            writer.write((await reader.readline()).upper())
            writer.close()

        async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            child = await asyncio.create_subprocess_exec("echo", "hi", stdout=asyncio.subprocess.PIPE)
            writer.write((await child.communicate())[0])
            answer = await reader.read()
            writer.close()
            return answer

    for on in 0, 1:
        endless = future(from_asyncio, asyncio.sleep, 3600, on=on)
        spawn(from_asyncio, asyncio.sleep, 3600, on=on, daemon=True)
        assert await touch(future(from_asyncio, converse, on=on)) == b"HI\n"
        with pytest.raises(TimeoutError):
            await touch(future(lambda: from_asyncio(asyncio.wait_for, asyncio.Event().wait(), 0.001), on=on))
        kill(endless.pid)

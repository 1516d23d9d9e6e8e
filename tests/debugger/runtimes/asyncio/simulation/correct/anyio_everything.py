"""anyio's task groups, OS threads, portals, TCP and UDP, on uvloop."""

import time

import anyio
import anyio.from_thread
import anyio.to_thread
from anyio.abc import SocketAttribute


async def shout(stream):
    async with stream:
        async for chunk in stream:
            await stream.send(chunk.upper())


def blocking(outbox, number):
    time.sleep(0.01)
    anyio.from_thread.run(outbox.send, number)


async def main():
    outbox, inbox = anyio.create_memory_object_stream(3)
    listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
    with outbox, inbox, anyio.fail_after(5):
        async with listener, anyio.create_task_group() as group:
            group.start_soon(listener.serve, shout)
            for number in range(3):
                group.start_soon(anyio.to_thread.run_sync, blocking, outbox, number)
            async with await anyio.connect_tcp(
                "localhost", listener.extra(SocketAttribute.local_port)
            ) as stream:
                await stream.send(b"quiet")
                await stream.send_eof()
                assert b"".join([chunk async for chunk in stream]) == b"QUIET"
            assert sorted([await inbox.receive() for _ in range(3)]) == [0, 1, 2]
            group.cancel_scope.cancel()
    async with await anyio.create_udp_socket(local_host="127.0.0.1", local_port=18083) as server:
        client = await anyio.create_connected_udp_socket("127.0.0.1", 18083)
        await client.send(b"ping")
        await server.send(await server.receive())
        assert await client.receive() == b"ping"
        await client.aclose()


anyio.run(main, backend_options={"use_uvloop": True})
with anyio.from_thread.start_blocking_portal() as portal:
    assert portal.call(anyio.sleep, 0.01) is None

"""Each of three clients hears what all three say."""

import asyncio

from websockets.asyncio.client import connect
from websockets.asyncio.server import broadcast, serve


async def main():
    members, full = set(), asyncio.Event()

    async def room(member):
        members.add(member)
        if len(members) == 3:
            full.set()
        await full.wait()
        async for message in member:
            broadcast(members, message)

    async def chat(name):
        async with connect(f"ws://127.0.0.1:{port}", proxy=None) as socket:
            await socket.send(name)
            return sorted([await socket.recv() for _ in range(3)])

    async with serve(room, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        assert await asyncio.gather(*map(chat, "abc")) == [["a", "b", "c"]] * 3


if __name__ == "__main__":
    asyncio.run(main())

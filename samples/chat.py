"""A chat server: sockets on node 0, and the room on node 1.

Run it, then join from two other terminals with `nc localhost 7000`. An argument names another port, and 0
picks a free one. Under stdb, `break Room.say` stops on node 1 whenever anyone speaks.
"""

import asyncio
import sys

from stackthreads import Concurrent, Pid, from_asyncio, kill, new, receive, run, send, spawn

Client = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Room(Concurrent):
    def __init__(self) -> None:
        self.members: dict[Pid, str] = {}

    async def join(self, member: Pid, name: str) -> None:
        self.members[member] = name
        self.announce(f"* {name} joined")

    async def say(self, member: Pid, text: str) -> None:
        self.announce(f"{self.members[member]}: {text}")

    async def leave(self, member: Pid) -> None:
        self.announce(f"* {self.members.pop(member)} left")

    def announce(self, line: str) -> None:
        for member in list(self.members):
            send(member, line)


async def write_out(writer: asyncio.StreamWriter) -> None:
    """A member is a thread: its mailbox holds the lines that its client has yet to get."""
    try:
        while True:
            writer.write(f"{await receive()}\n".encode())
            await from_asyncio(writer.drain)
    except ConnectionError:
        pass  # the reading thread sees it too


async def attend(room: Room, name: str, client: Client) -> None:
    reader, writer = client
    member = spawn(write_out, writer)
    await room.join(member, name)
    try:
        while line := await from_asyncio(reader.readline):
            await room.say(member, line.decode(errors="replace").rstrip())
    except (ConnectionError, ValueError):
        pass  # the client vanished, or sent a line past the reader's limit
    await room.leave(member)
    kill(member)
    writer.close()


async def listen(port: int) -> asyncio.Queue[Client]:
    clients: asyncio.Queue[Client] = asyncio.Queue()
    server = await asyncio.start_server(lambda r, w: clients.put_nowait((r, w)), "127.0.0.1", port)
    print(f"join with: nc localhost {server.sockets[0].getsockname()[1]}", flush=True)
    return clients


async def main(port: int) -> None:
    room = await new(Room, on=1)
    clients = await from_asyncio(listen, port)
    guests = 0
    while True:
        guests += 1
        spawn(attend, room, f"guest{guests}", await from_asyncio(clients.get))


if __name__ == "__main__":
    try:
        run(main, int(sys.argv[1]) if len(sys.argv) > 1 else 7000, nodes=2, transport="process")
    except KeyboardInterrupt:
        print("closed")

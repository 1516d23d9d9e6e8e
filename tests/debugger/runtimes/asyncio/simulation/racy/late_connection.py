"""A write over one connection is taken to be seen by a later read over another."""

import asyncio


async def main():
    store = {}

    async def serve(reader, writer):
        while words := (await reader.readline()).split():
            if words[0] == b"set":
                store[words[1]] = words[2]
            else:
                writer.write(store.get(words[1], b"nothing") + b"\n")
        writer.close()

    async def heartbeat():
        while True:
            await asyncio.sleep(0.004)

    server = await asyncio.start_server(serve, "127.0.0.1", 18085)
    beating = asyncio.create_task(heartbeat())
    (_, setter), (answers, getter) = [await asyncio.open_connection("127.0.0.1", 18085) for _ in "ab"]
    for _ in range(10):
        getter.write(b"get warm\n")
        await answers.readline()
    setter.write(b"set colour red\n")
    for _ in range(5):
        await asyncio.sleep(0.01)
        getter.write(b"get warm\n")
        await answers.readline()
    getter.write(b"get colour\n")
    assert await answers.readline() == b"red\n"
    beating.cancel()
    setter.close()
    getter.close()
    server.close()


if __name__ == "__main__":
    asyncio.run(main())

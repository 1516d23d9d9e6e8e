"""Correct asyncio programs that name neither tool, so that both run the very same code."""

import asyncio


async def deposits():
    balance, lock = 0, asyncio.Lock()

    async def customer(arrives, amount):
        nonlocal balance
        await asyncio.sleep(arrives)
        async with lock:
            seen = balance
            await asyncio.sleep(0.01)
            balance = seen + amount

    await asyncio.gather(customer(0.01, 10), customer(0.05, 20))
    assert balance == 30


async def philosophers():
    forks = [asyncio.Lock() for _ in range(5)]

    async def philosopher(seat):
        first, second = sorted([seat, (seat + 1) % 5])
        await asyncio.sleep(0.01 * seat)
        async with forks[first]:
            await asyncio.sleep(0.001)
            async with forks[second]:
                pass

    await asyncio.gather(*map(philosopher, range(5)))


async def worker_pool():
    jobs, done = asyncio.Queue(4), []

    async def worker():
        while (job := await jobs.get()) is not None:
            try:
                async with asyncio.timeout(0.02):
                    await asyncio.sleep(0.003 * (job % 5))
            except TimeoutError:
                pass
            done.append(job)

    async with asyncio.TaskGroup() as group:
        for _ in range(4):
            group.create_task(worker())
        for job in [*range(20), *[None] * 4]:
            await jobs.put(job)
    assert sorted(done) == list(range(20))


async def echo_clients(host="127.0.0.1"):
    """simloop has its own name for the host."""

    async def echo(reader, writer):
        while line := await reader.readline():
            writer.write(line)
        writer.close()

    async def client(name):
        reader, writer = await asyncio.open_connection(host, 7000)
        for number in range(5):
            writer.write(line := f"{name} {number}\n".encode())
            assert await reader.readline() == line
        writer.write_eof()
        await reader.read()
        writer.close()

    server = await asyncio.start_server(echo, "0.0.0.0", 7000)
    await asyncio.gather(*map(client, "abc"))
    server.close()


PROGRAMS = deposits, philosophers, worker_pool, echo_clients

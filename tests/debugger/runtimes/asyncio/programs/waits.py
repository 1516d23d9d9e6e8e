"""A task at each kind of wait. They all stand still when `main` comes to its marked line."""

import asyncio
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

gate = threading.Event()


async def forever():
    await asyncio.Future()


async def holder(lock, slots):
    async with lock, slots:  # @hold
        await forever()


async def at_lock(lock):
    async with lock:
        pass


async def at_semaphore(slots):
    await slots.acquire()


async def at_queue(inbox):
    await inbox.get()  # @take
    await inbox.get()


async def at_full_queue(outbox):
    await outbox.put(1)
    await outbox.put(2)


async def at_event(ready):
    await ready.wait()


async def at_condition(changed):
    async with changed:
        await changed.wait()


async def in_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(forever(), name="member")


async def in_gather():
    await asyncio.gather(forever(), forever(), asyncio.sleep(0))


async def in_wait():
    tasks = [asyncio.create_task(forever()) for _ in range(2)]
    await asyncio.wait(tasks, timeout=60, return_when=asyncio.FIRST_COMPLETED)


async def in_as_completed():
    for result in asyncio.as_completed([forever(), forever()]):
        await result


async def in_shield():
    inner = asyncio.create_task(forever(), name="shielded")
    await asyncio.shield(inner)


async def in_timeout(ready):
    async with asyncio.timeout(60):
        await ready.wait()


async def in_wait_for(ready):
    await asyncio.wait_for(at_event(ready), 60)


def blocking_job():
    gate.wait()


async def in_job():
    await asyncio.to_thread(blocking_job)


async def behind_job(pool):
    loop = asyncio.get_running_loop()
    await asyncio.gather(loop.run_in_executor(pool, blocking_job), loop.run_in_executor(pool, blocking_job))


async def at_socket(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        await reader.readline()
    finally:
        writer.close()


async def at_subprocess():
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", "input()", stdin=-1, stderr=-3)
    try:
        await child.wait()
    finally:
        await child.communicate(b"\n")


async def numbers(ready):
    yield 1
    await ready.wait()


async def in_generator(ready):
    async for _ in numbers(ready):
        pass


async def stubborn():
    try:
        await forever()
    except asyncio.CancelledError:
        await forever()


async def main():
    lock, slots, inbox = asyncio.Lock(), asyncio.Semaphore(1), asyncio.Queue()
    ready, pool = asyncio.Event(), ThreadPoolExecutor(1)
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    calls = [
        holder(lock, slots), at_lock(lock), at_semaphore(slots), at_queue(inbox), at_event(ready),
        at_full_queue(asyncio.Queue(1)), at_condition(asyncio.Condition()), in_group(), in_gather(),
        in_wait(), in_shield(), in_timeout(ready), in_wait_for(ready), in_job(), behind_job(pool),
        at_socket(port), at_subprocess(), in_generator(ready), stubborn(), forever(),
        in_as_completed(),
    ]  # fmt: skip
    tasks = {call.__name__: asyncio.create_task(call, name=call.__name__) for call in calls}
    inbox.put_nowait(1)  # @put
    await asyncio.sleep(0)
    tasks["stubborn"].cancel()  # @cancel
    tasks["forever"].cancel()  # @end
    while (
        not all(map(is_parked, (tasks["at_socket"], tasks["at_subprocess"]))) or len(gate._cond._waiters) < 2
    ):
        await asyncio.sleep(0.001)
    gate.set()  # @still


def is_parked(task):
    return task.get_coro().cr_await.__name__ in ("readline", "wait")


asyncio.run(main())

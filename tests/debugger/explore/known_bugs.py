"""Well-known concurrency bugs, rewritten for this runtime: `known_bugs.py NAME [fixed]`.

Most follow programs of the SCTBench suite. `sleep(0)` stands where an OS thread could be preempted.
"""

import sys

from stackthreads import (
    Channel,
    Concurrent,
    Timeout,
    future,
    kill,
    new,
    receive,
    reply,
    run,
    self_pid,
    send,
    sleep,
    spawn,
    touch,
)

FIXED = "fixed" in sys.argv


class Lock:
    def __init__(self):
        self.token = Channel()
        reply(self.token, None)

    async def __aenter__(self):
        await sleep(0)
        await touch(self.token)

    async def __aexit__(self, *details):
        reply(self.token, None)


async def together(*functions):
    for thread in [future(function) for function in functions]:
        await touch(thread)


async def reorder():
    """Forty setters, and a checker that must see one of them half done before any has finished."""
    state = [0, 0]

    async def setter():
        await sleep(0)
        state[0] = 1
        if not FIXED:
            await sleep(0)
        state[1] = -1

    async def checker():
        for _ in range(3):
            await sleep(0)
        assert state in ([0, 0], [1, -1])

    await together(*[setter] * 40, checker)


async def two_stage():
    """Two values under two locks. The reader must come between the stages of every writer that has begun."""
    first, second, values = Lock(), Lock(), [0, 0]

    async def writer():
        async with first:
            values[0] = 1
            if FIXED:
                values[1] = 2
        async with second:
            values[1] = values[0] + 1

    async def reader():
        await sleep(0)
        async with first:
            seen = values[0]
        if seen:
            async with second:
                assert values[1] == seen + 1

    await together(*[writer] * 20, reader)


async def wrong_lock():
    """One thread guards the counter with another lock than the rest do."""
    right, counter = Lock(), [0]
    wrong = right if FIXED else Lock()

    async def careful():
        for _ in range(5):
            await sleep(0)
        async with right:
            before = counter[0]
            await sleep(0)
            assert counter[0] == before

    async def careless():
        async with wrong:
            counter[0] += 1

    await together(careful, *[careless] * 7)


async def bluetooth():
    """A driver is stopped between a request's look at the flag and its count of itself."""
    device = {"pending": 1, "stopping": False, "stopped": False}
    idle = Channel()

    def leave():
        device["pending"] -= 1
        if not device["pending"]:
            reply(idle, None)

    async def request():
        await sleep(0)
        if not device["stopping"]:
            if not FIXED:
                await sleep(0)
            device["pending"] += 1
            await sleep(0)
            assert not device["stopped"]
            leave()

    async def stop():
        await sleep(0)
        device["stopping"] = True
        await sleep(0)
        leave()
        await touch(idle)
        await sleep(0)
        device["stopped"] = True

    await together(request, stop)


async def peterson():
    """Peterson's lock with its two writes swapped. The waits are busy."""
    wants, state = [False, False], {"turn": 0, "inside": 0}

    async def party(me):
        for _ in range(3 * me):
            await sleep(0)
        for write in ("wants", "turn") if FIXED else ("turn", "wants"):
            await sleep(0)
            if write == "turn":
                state["turn"] = 1 - me
            else:
                wants[me] = True
        await sleep(0)
        while wants[1 - me] and state["turn"] != me:
            await sleep(0)
        state["inside"] += 1
        await sleep(0)
        assert state["inside"] == 1
        state["inside"] -= 1
        wants[me] = False

    await together(lambda: party(0), lambda: party(1))


async def aba():
    """A lock-free stack whose top is popped and pushed again while another pop is under way."""
    below, top, taken = {"a": "b", "b": "c", "c": None}, ["a", 0], []

    async def pop():
        while True:
            item, version = top
            rest = below[item]
            await sleep(0)
            if top[0] == item and (not FIXED or top[1] == version):
                top[:] = rest, top[1] + 1
                taken.append(item)
                return item

    async def shuffle():
        await sleep(0)
        first = await pop()
        await pop()
        await sleep(0)
        taken.remove(first)
        below[first] = top[0]
        top[:] = first, top[1] + 1

    await together(pop, shuffle)
    assert top[0] not in taken


async def philosophers():
    """Eight at the table, who get hungry one after another."""
    forks = [Lock() for _ in range(8)]

    async def dine(seat):
        first, second = forks[seat], forks[(seat + 1) % 8]
        if FIXED and seat == 0:
            first, second = second, first
        for _ in range(3 * seat):
            await sleep(0)
        async with first, second:
            pass

    await together(*[lambda seat=seat: dine(seat) for seat in range(8)])


class Register(Concurrent):
    def __init__(self):
        self.value = 0

    async def put(self, value):
        self.value = max(self.value, value)

    async def get(self):
        return self.value


async def quorum():
    """A read of a majority that does not write back: a later read can see an older value."""
    replicas = [await new(Register, on=node) for node in (1, 2, 3)]

    async def majority(name, *args):
        answers = Channel()

        async def ask(replica):
            reply(answers, await getattr(replica, name)(*args))

        for replica in replicas:
            spawn(ask, replica)
        return [await touch(answers), await touch(answers)]

    async def read():
        value = max(await majority("get"))
        if FIXED:
            await majority("put", value)
        return value

    future(majority, "put", 1, on=4)
    first = await touch(future(read, on=5))
    assert await touch(future(read, on=5)) >= first


async def retry():
    """A request that timed out is sent again, and is applied twice; here only on the last of 20."""

    async def server():
        total, seen = 0, set()
        while True:
            client, number = await receive()
            if number not in seen or (number == 19 and not FIXED):
                total += 1
            seen.add(number)
            send(client, (number, total))

    pid = spawn(server, on=1)
    for number in range(21):
        while True:
            send(pid, (self_pid(), number))
            try:
                _, total = await receive(lambda answer, number=number: answer[0] == number, timeout=0.08)
                break
            except Timeout:
                pass
    kill(pid)
    assert total == 21


async def two_phase_commit():
    """A participant that has voted yes gives up on its own when the decision is slow."""

    async def participant(coordinator):
        send(coordinator, "yes")
        try:
            return await receive(timeout=None if FIXED else 0.08)
        except Timeout:
            return "abort"

    parts = [future(participant, self_pid(), on=node) for node in (1, 2, 3)]
    for _ in parts:
        await receive()
    for part in parts:
        send(part.pid, "commit")
    assert len({await touch(part) for part in parts}) == 1


BUGS = {
    "reorder": 1,
    "two_stage": 1,
    "wrong_lock": 1,
    "bluetooth": 1,
    "peterson": 1,
    "aba": 1,
    "philosophers": 1,
    "quorum": 6,
    "retry": 2,
    "two_phase_commit": 4,
}

if __name__ == "__main__":
    run(globals()[sys.argv[1]], nodes=BUGS[sys.argv[1]])

"""The six racy samples in asyncio, for simloop. Each takes `fixed`, which makes it the sample's twin.

Nodes are simloop's hosts, and talk by datagram: the cheapest of its transports, with no connection to set up.
"""

import asyncio
import itertools
import pickle

PORT = 1
LATENCY = (0.0, 0.1)  # the same bound as ours
RELAYS = 100


class Host(asyncio.DatagramProtocol):
    """Calls the functions of a shared table on other hosts."""

    def __init__(self, name, functions):
        self.name, self.functions = name, functions
        self.numbers, self.answers = itertools.count(), {}

    def connection_made(self, transport):
        self.transport = transport

    def send(self, to, name, *args, number=None):
        self.transport.sendto(pickle.dumps((name, number, args)), (to, PORT))

    def call(self, to, name, *args):
        number = next(self.numbers)
        self.answers[number] = answer = asyncio.get_running_loop().create_future()
        self.send(to, name, *args, number=number)
        return answer

    def datagram_received(self, data, address):
        name, number, args = pickle.loads(data)
        if name is None:
            self.answers.pop(number).set_result(*args)
        elif asyncio.iscoroutine(value := self.functions[name](self, *args)):
            task = asyncio.ensure_future(value)
            task.add_done_callback(lambda _: task.cancelled() or self.answer(address, number, task.result()))
        else:
            self.answer(address, number, value)

    def answer(self, address, number, value):
        if number is not None:
            self.send(address[0], None, value, number=number)


async def cluster(count, *functions, latency=LATENCY):
    loop = asyncio.get_running_loop()
    loop.net.set_defaults(latency=latency)
    hosts = [Host(f"n{index}", {f.__name__: f for f in functions}) for index in range(count)]
    for host in hosts:
        endpoint = loop.create_datagram_endpoint(lambda host=host: host, local_addr=("0.0.0.0", PORT))
        await loop.net.host(host.name).create_task(endpoint)
    return hosts


async def late(seconds):
    """simloop's timers are never late, so the program must draw their lateness itself."""
    from simloop import sim

    await asyncio.sleep(seconds + sim.random.uniform(*LATENCY))


async def lost_update(fixed):
    balance, lock = 0, asyncio.Lock()

    async def deposit(amount):
        nonlocal balance
        seen = balance
        await late(0.01)
        balance = seen + amount

    async def customer(arrives, amount):
        await late(arrives)
        if fixed:
            async with lock:
                await deposit(amount)
        else:
            await deposit(amount)

    await asyncio.gather(customer(0.01, 10), customer(0.05, 20))
    assert balance == 30


async def philosophers(fixed):
    forks = [asyncio.Lock() for _ in range(5)]

    async def philosopher(seat):
        first, second = sorted([seat, (seat + 1) % 5]) if fixed else (seat, (seat + 1) % 5)
        await late(0.01 * seat)
        async with forks[first]:
            await late(0.001)
            async with forks[second]:
                pass

    await asyncio.gather(*map(philosopher, range(5)))


async def check_then_create(fixed):
    owners = {}

    def exists(host, name):
        return name in owners

    def create(host, name, owner):
        if fixed and name in owners:
            return False
        owners[name] = owner
        return True

    async def client(host, me, arrives):
        await asyncio.sleep(arrives)
        if not fixed and await host.call("n0", "exists", "admin"):
            return False
        return await host.call("n0", "create", "admin", me)

    main, *_ = await cluster(3, exists, create, client)
    claims = [main.call("n1", "client", "early", 0.01), main.call("n2", "client", "late", 0.05)]
    assert sum([await claim for claim in claims]) == 1


async def transfer_cycle(fixed):
    locks, balances = {}, {}

    def new(host):
        locks[host], balances[host] = asyncio.Lock(), 100

    async def deposit(host, amount):
        async with locks[host]:
            balances[host] += amount

    async def transfer(host, to, amount):
        async with locks[host]:
            balances[host] -= amount
            if not fixed:
                await host.call(to, "deposit", amount)
        if fixed:
            await host.call(to, "deposit", amount)

    main, *accounts = await cluster(4, new, deposit, transfer)
    for account in accounts:
        await main.call(account.name, "new")
    transfers = []
    for index, account in enumerate(accounts):
        transfers.append(main.call(account.name, "transfer", accounts[(index + 1) % 3].name, 10))
        await asyncio.sleep(0.01)
    for each in transfers:
        await each


async def late_reply(fixed):
    queues = {}

    def square(host, number, queue):
        host.send("n0", "put", queue, number * number)

    def put(host, queue, value):
        queues[queue].put_nowait(value)

    main, _ = await cluster(2, square, put)
    for number in (2, 3, 4):
        queue = queues.setdefault(number * fixed, asyncio.Queue())
        main.send("n1", "square", number, number * fixed)
        try:
            answer = await asyncio.wait_for(queue.get(), 0.05)
        except TimeoutError:
            continue
        assert answer == number * number


async def overtaking(fixed):
    values, seen = {}, asyncio.get_running_loop().create_future()

    def write(host, key, value):
        values[key] = value

    def read(host, key):
        seen.set_result(key in values)

    def relay(host, key, left):
        host.send(*((f"n{2 + left % 2}", "relay", key, left - 1) if left else ("n1", "read", key)))

    # With no latency, the order of deliveries is up to its policy, which is its one chance at this race.
    main, *_ = await cluster(4, write, read, relay, latency=(0.0, 0.0))
    written = main.call("n1", "write", "answer", 42)
    if fixed:
        await written
    relay(main, "answer", RELAYS)
    assert await seen

"""Real nodes under load."""

import gc
import os
import sys
import tempfile

from runtime_kit import echo, everywhere

from stackthreads import Channel, Pid, future, receive, reply, send, touch

real = everywhere(without=["sim", "seeds"])


@real
async def test_nodes_that_flood_each_other_do_not_deadlock():
    async def flood(size, count):
        peer = await receive(lambda message: isinstance(message, Pid))
        for number in range(count):
            send(peer, (number, bytes(size)))
        return [(await receive())[0] for _ in range(count)] == list(range(count))

    for size, count in (100, 5000), (50_000_000, 2):
        pair = [future(flood, size, count, on=on) for on in (1, 2)]
        send(pair[0].pid, pair[1].pid)
        send(pair[1].pid, pair[0].pid)
        assert [await touch(thread) for thread in pair] == [True, True]


@real
async def test_a_hundred_megabytes_cross_both_ways():
    data = os.urandom(1000) * 100_000
    assert await touch(future(echo, data, on=1)) == data


@real
async def test_a_request_leaves_before_its_sender_computes():
    def leave_mark(path):
        os.close(os.open(path, os.O_WRONLY))

    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(path := os.path.join(folder, "meeting"))
        future(leave_mark, path, on=1)
        with open(path) as meeting:  # blocks this whole node until node 1 opens the other end
            assert meeting.read() == ""


@everywhere(without=["seeds"])
async def test_memory_stays_flat():
    async def blocks():
        counts = []
        for on in 0, 1:
            counts.append(await touch(future(lambda: gc.collect() * 0 + sys.getallocatedblocks(), on=on)))
        return counts

    async def churn():
        for number in range(2500):
            channel = Channel()
            await touch(future(reply, channel, number, on=1))
            await touch(channel, timeout=60)
        return await blocks()

    before, after = await churn(), await churn()
    assert all(second - first < 2000 for first, second in zip(before, after, strict=True)), (before, after)

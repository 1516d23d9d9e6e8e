"""Sending and selective receiving."""

import pytest
from runtime_kit import down, everywhere, forever

from stackthreads import (
    Channel,
    Killed,
    Timeout,
    future,
    kill,
    receive,
    reply,
    run,
    self_pid,
    send,
    spawn,
    touch,
)
from stackthreads.scheduler.kernel.stack import MAX_STACKED


@everywhere
async def test_receive_is_selective_and_leaves_the_rest_in_order():
    me = self_pid()
    await touch(future(lambda: [send(me, number) for number in range(5)], on=1))
    assert await receive(lambda number: number == 3) == 3
    with pytest.raises(Timeout, match="<0.1.0>"):
        await receive(lambda number: number > 9, timeout=0.01)
    assert [await receive(timeout=0) for _ in range(4)] == [0, 1, 2, 4]


@everywhere
async def test_a_failing_predicate_fails_the_receiver_and_keeps_the_message():
    async def picky():
        with pytest.raises(ZeroDivisionError):
            await receive(lambda message: 1 / message)
        return await receive()

    thread = future(picky)
    send(thread.pid, 0)
    assert await touch(thread) == 0


@everywhere
async def test_messages_between_two_nodes_keep_their_order():
    channel, me = Channel(), self_pid()

    def talk(name):
        for number in range(150):
            reply(channel, (name, number))
        send(me, name)

    future(talk, "a", on=1)
    future(talk, "b", on=2)
    await receive()
    await receive()
    values = [await touch(channel, timeout=0) for _ in range(300)]
    for name in "ab":
        assert [number for who, number in values if who == name] == list(range(150))


@everywhere
async def test_a_pid_that_outruns_its_thread_loses_no_message():
    async def listen():
        return await receive()

    listener = future(listen, on=1)
    future(send, listener.pid, "via node 2", on=2)
    assert await touch(listener) == "via node 2"
    victim = spawn(forever, on=1, monitor=True)
    future(kill, victim, on=2)
    assert (await down()).reason == "killed"


def test_a_message_that_a_killed_receiver_gives_back_keeps_its_place():
    async def victim():
        try:
            await receive(lambda message: message == "second")
        except Killed:
            return [await receive() for _ in range(3)]

    def on_a_full_stack(pid, height):
        if height < MAX_STACKED:
            future(on_a_full_stack, pid, height + 1)
            return
        for message in "first", "second", "third":
            send(pid, message)
        kill(pid)

    async def main():
        thread = future(victim)
        on_a_full_stack(thread.pid, 1)
        return await touch(thread)

    assert run(main) == ["first", "second", "third"]

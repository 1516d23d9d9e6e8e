"""Monitors, links and kills."""

import pytest
from runtime_kit import Room, down, everywhere, fail, forever, until

from stackthreads import (
    Channel,
    Deadlock,
    Down,
    Killed,
    Pid,
    ThreadKilled,
    Timeout,
    future,
    kill,
    monitor,
    new,
    receive,
    reply,
    run,
    self_pid,
    send,
    set_name,
    sleep,
    spawn,
    touch,
)
from stackthreads.scheduler import events, hooks, view


@everywhere
async def test_a_monitor_gets_one_down_with_the_reason():
    for on in 0, 1:
        ended = spawn(int, on=on, monitor=True)
        assert await down() == Down(ended, "ended")
        spawn(fail, on=on, monitor=True)
        message = await down()
        assert (message.reason, message.error.args) == ("failed", ("boom",))
        victim = spawn(forever, on=on)
        monitor(victim)
        kill(victim)
        assert await down() == Down(victim, "killed")
        unheard_of = [Pid(ended.node_name, number, 9, ended.creation) for number in range(3)]
        for pid in ended, Pid("other@elsewhere", 1, 0, 1), *unheard_of:
            send(pid, "dropped")
            monitor(pid)
            assert await down() == Down(pid, "no such thread")
    with pytest.raises(Timeout):
        await receive(timeout=0.005)


@everywhere
async def test_a_failure_kills_linked_threads_and_a_normal_end_does_not():
    async def parent(on):
        spawn(int, on=on, link=True)
        await sleep(0.002)
        send(watcher, "alive")
        spawn(fail, on=on, link=True)
        await forever()

    watcher = self_pid()
    for on in 1, 2:
        pid = spawn(parent, on, on=1, monitor=True)
        assert await receive() == "alive"
        message = await receive()
        assert (message.pid, message.reason, message.error.args) == (pid, "killed", ("boom",))


@everywhere
def test_a_failure_linked_to_main_is_raised(run):
    async def main():
        spawn(fail, on=1, link=True)
        await forever()

    with pytest.raises(ValueError, match="boom"):
        run(main)


@pytest.mark.parametrize("start", [future, spawn])
@pytest.mark.parametrize("on", [0, 1])
def test_a_linked_failure_that_nobody_hears_of_is_printed(start, on, capsys):
    async def parent():
        spawn(fail, link=True)
        await forever()

    run(lambda: start(parent, on=on), nodes=2)
    printed = capsys.readouterr().err
    assert printed.count("failure of a linked thread") == 1 and "ValueError: boom" in printed


@everywhere
async def test_a_kill_raises_at_the_wait_and_loses_no_channel_value():
    async def say_when_blocked(log):
        await sleep(0)
        reply(log, "waiting")

    async def victim(channel, log):
        try:
            spawn(say_when_blocked, log)
            await touch(channel)
        except Killed:
            await sleep(0.001)
            reply(log, "cleaned")
            raise

    for on in 0, 1:
        channel, log = Channel(), Channel()
        thread = future(victim, channel, log, on=on)
        await touch(log)
        kill(thread.pid)
        reply(channel, "kept")
        with pytest.raises(ThreadKilled):
            await touch(thread)
        assert (await touch(log), await touch(channel)) == ("cleaned", "kept")


@everywhere
async def test_a_stacked_victim_is_killed_when_control_returns_to_it():
    log = []

    def victim():
        me = self_pid()
        try:
            future(lambda: (kill(me), log.append("killer goes on")))
            log.append("not reached")
        finally:
            log.append("victim cleans up")

    future(victim)
    assert log == ["killer goes on", "victim cleans up"]


def on_a_full_stack(action, depth=100):
    """Call `action` from the highest thread that the stack can hold."""
    ran = []

    def climb(left):
        ran.append(left)
        if left and not done:
            future(climb, left - 1)
            if ran[-1] == left:
                done.append(True)
                action()

    done = []
    climb(depth)
    assert done


@everywhere
async def test_a_kill_in_the_ready_queue_gives_back_what_woke_the_victim():
    channel, room, gate = Channel(), Room(), Channel()

    async def reader():
        try:
            await receive()
        except Killed:
            return [await receive(), await receive()]

    toucher, listener = future(touch, channel), future(reader)
    future(room.enter, "holder", gate)
    queued, last = future(room.enter, "killed"), future(room.enter, "last")

    def wake_and_kill():
        for value in 1, 2:
            reply(channel, value)
            send(listener.pid, value)
        for thread in toucher, listener, queued, future(fail):
            kill(thread.pid)

    on_a_full_stack(wake_and_kill)
    reply(gate, None)
    await touch(last)
    assert [await touch(channel), await touch(channel)] == await touch(listener) == [1, 2]
    assert room.visitors == ["holder", "last"]


@everywhere
async def test_killing_a_caller_withdraws_its_call_and_releases_the_object():
    async def visit(room, *args):
        await room.enter(*args)

    for on in 0, 1:
        room = await new(Room, on=on)
        holder = future(visit, room, "holder", Channel())
        await until(room.seen)
        queued = future(visit, room, "withdrawn")
        for thread in queued, holder:
            kill(thread.pid)
            with pytest.raises(ThreadKilled):
                await touch(thread)
            await room.seen()
        await room.enter("next")
        assert await room.seen() == ["holder", "next"]


async def tell_name(to):
    send(to, view.name(view.top(view.running_node())))


@everywhere
async def test_a_spawned_thread_has_its_name_from_the_start():
    for on in 0, 1:
        spawn(tell_name, self_pid(), on=on, name=f"clerk {on}")
        assert await receive() == f"clerk {on}"


def test_a_name_is_reported_and_shown_in_a_deadlock():
    async def main():
        with pytest.raises(TypeError, match="name is a str"):
            set_name(3)
        set_name("leader")
        await receive()

    names = []
    listening = hooks.listening(lambda event: names.append(event.name), events.Named)
    with listening, pytest.raises(Deadlock, match="<0.1.0> leader in "):
        run(main)
    assert names == ["leader"]


def test_a_down_is_a_frozen_value_that_can_be_matched():
    pid = run(self_pid)
    message = Down(pid, "failed", KeyError())
    assert {message} == {Down(pid, "failed")} and message != Down(pid, "ended")
    with pytest.raises(AttributeError):
        message.reason = "ended"
    match message:
        case Down(first, second):
            matched = first, second
    assert matched == (pid, "failed")

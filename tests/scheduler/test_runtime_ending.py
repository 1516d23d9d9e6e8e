"""The end of a run, failures and kills: rules 8 to 10."""

import sys
import traceback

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
    poll,
    receive,
    reply,
    run,
    self_pid,
    send,
    sleep,
    spawn,
    this_node,
    touch,
)  # fmt: skip


class Refused(Exception):
    def __init__(self, who, *, why):
        super().__init__(f"{who} refused")
        self.why = why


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
def test_the_run_waits_for_timers_and_messages_but_not_for_daemons(run):
    log = []

    async def late(done):
        await sleep(0.02)
        future(lambda: reply(done, this_node()), on=2)

    async def tick():
        while True:
            await sleep(0.005)

    async def main():
        done = Channel()

        async def note():
            log.append(await touch(done))

        spawn(note)
        spawn(late, done, on=1)
        for on in 0, 1:
            spawn(tick, on=on, daemon=True)
            spawn(sleep, 3600, on=on, daemon=True)
        return "result"

    assert (run(main), log) == ("result", [2])


@everywhere
def test_blocked_threads_are_killed_at_the_end_and_may_block_in_cleanup(run):
    async def guest(room):
        try:
            await forever()
        finally:
            await sleep(0.001)
            await room.enter(this_node())

    async def main():
        room = Room()
        for on in range(3):
            spawn(guest, room, on=on)
        return room

    assert sorted(run(main).visitors) == [0, 1, 2]


@everywhere
def test_a_thread_that_ignores_kills_does_not_hold_the_run(run):
    async def stubborn():
        while True:
            try:
                await forever()
            except Killed:
                pass

    assert run(lambda: [spawn(stubborn, on=on).node for on in (0, 1)]) == [0, 1]


@everywhere
def test_deadlock_says_who_waits_for_whom_and_where(run):
    async def stuck():
        await touch(Channel())

    async def main():
        await touch(future(stuck, on=1))

    with pytest.raises(Deadlock) as caught:
        run(main)
    first, second = str(caught.value).splitlines()[1:]
    assert "<0.1.0>" in first and "future of <1." in first
    assert (
        f"stuck at test_runtime_ending.py:{stuck.__code__.co_firstlineno + 1} waits for channel 1." in second
    )


@everywhere
async def test_an_exception_crosses_with_its_fields_and_traceback():
    def refuse():
        raise Refused("the bank", why=404)

    async def relay():
        await touch(future(refuse, on=2))

    with pytest.raises(Refused, match="the bank refused") as caught:
        await touch(future(relay, on=1))
    text = "".join(traceback.format_exception(caught.value))
    assert caught.value.why == 404 and "in refuse" in text and "in relay" in text


@everywhere
async def test_an_exception_that_cannot_cross_keeps_its_text():
    def unpicklable():
        raise ValueError("held", (number for number in ()))

    def unknown():
        class Strange(Exception):
            pass

        raise Strange("held")

    for function in unpicklable, unknown:
        with pytest.raises(Exception, match="held") as caught:
            await touch(future(function, on=1))
        assert f"in {function.__name__}" in caught.value.__notes__[0]


@everywhere
def test_untouched_failures_come_before_deadlock_and_form_a_group(run):
    async def one():
        future(fail, on=1)
        await forever()

    def several():
        future(fail, "here")
        future(lambda: future(fail, "there").pid, on=2)

    with pytest.raises(ValueError, match="boom"):
        run(one)
    with pytest.raises(ExceptionGroup) as caught:
        run(several)
    assert sorted(error.args[0] for error in caught.value.exceptions) == ["here", "there"]


@everywhere
async def test_a_failure_touched_on_another_node_is_not_raised_again():
    async def absorb(thread):
        with pytest.raises(ValueError):
            await touch(thread)
        return True

    assert await touch(future(absorb, future(fail), on=1))


@everywhere
def test_an_unwatched_failure_and_an_exit_end_the_run_at_once(run):
    cleaned = []

    async def main(function, on):
        async def spin():
            while True:
                poll()

        spawn(spin, on=2)
        spawn(sleep, 3600, on=1)
        try:
            spawn(function, on=on)
            await sleep(3600)
        finally:
            cleaned.append(on)

    for on in 0, 1:
        with pytest.raises(ValueError, match="boom"):
            run(main, fail, on)
        with pytest.raises(SystemExit) as caught:
            run(main, lambda: future(sys.exit, 3), on)
        assert caught.value.code == 3
    assert cleaned == [0, 0, 1, 1]


@everywhere
def test_a_failed_main_waits_for_no_timer(run):
    def main():
        spawn(sleep, 3600, on=1)
        fail()

    with pytest.raises(ValueError, match="boom"):
        run(main)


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

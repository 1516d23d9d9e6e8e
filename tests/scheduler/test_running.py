"""How a run ends, and what it returns or raises."""

import contextlib
import sys

import pytest
from runtime_kit import Room, everywhere, fail, forever

from stackthreads import (
    Channel,
    Deadlock,
    Killed,
    future,
    poll,
    receive,
    reply,
    run,
    sleep,
    spawn,
    this_node,
    touch,
)
from stackthreads.scheduler import events, hooks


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
    assert f"stuck at test_running.py:{stuck.__code__.co_firstlineno + 1} waits for channel 1." in second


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


@pytest.mark.parametrize("heard", [False, True])
def test_the_end_kills_the_oldest_thread_first_whoever_listens(heard):
    killed = []

    async def waiter(name, gate):
        try:
            while True:
                await touch(gate)
        finally:
            killed.append(name)

    async def main():
        gates = {name: Channel() for name in "abc"}
        for name, gate in gates.items():
            spawn(waiter, name, gate)
        reply(gates["a"], None)

    with hooks.listening(id, events.Blocked) if heard else contextlib.nullcontext():
        run(main)
    assert killed == ["a", "b", "c"]


@everywhere
def test_a_failure_in_the_cleanup_of_an_aborted_run_is_raised_too(run):
    async def careless():
        try:
            await receive()
        finally:
            raise KeyError("in cleanup")

    def main():
        spawn(careless)
        spawn(divmod, 1, 0)

    with pytest.raises(ExceptionGroup) as caught:
        run(main)
    assert [type(error) for error in caught.value.exceptions] == [ZeroDivisionError, KeyError]

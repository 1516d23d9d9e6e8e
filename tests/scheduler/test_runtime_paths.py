"""The kernel's short ways give what its general ones do."""

import contextlib
import gc
import random
import sys
import threading
import weakref

import pytest
from greenlet import GreenletExit
from runtime_kit import echo

from stackthreads import (
    Channel,
    Concurrent,
    Timeout,
    future,
    kill,
    node_count,
    now,
    receive,
    reply,
    run,
    self_pid,
    sleep,
    spawn,
    this_node,
    touch,
    wait_any,
)
from stackthreads.scheduler import events, hooks, settings, view
from stackthreads.scheduler.errors import NoRuntime
from stackthreads.scheduler.kernel import tracepoints
from stackthreads.scheduler.transports.interrupts import _in_program


class Token:
    pass


async def returns(value):
    return value


async def raises(error, blocks):
    if blocks:
        await sleep(0)
    raise error


async def after(history):
    """How the last thread on a level ended decides whether the next one has a driver."""
    for _ in range(2):
        await touch(future(sleep, 0) if history == "blocked" else future(returns, 1))


@pytest.mark.parametrize("history", ["blocked", "returned"])
@pytest.mark.parametrize("blocks", [False, True])
def test_outcomes_do_not_depend_on_the_threads_before(history, blocks):
    async def gives(value):
        if blocks:
            await sleep(0)
        return value

    async def main():
        for value in None, (1, 2), StopIteration(3), KeyError():
            await after(history)
            assert await touch(future(gives, value)) is value
        for kind in KeyError, GreenletExit, StopIteration:
            await after(history)
            with pytest.raises(RuntimeError if kind is StopIteration else kind):
                await touch(future(raises, kind(), blocks))
        await after(history)
        wrong = future(returns)
        with pytest.raises(TypeError, match="missing 1 required"):
            await touch(wrong)

    run(main)


@pytest.mark.skipif(sys.version_info[:2] == (3, 12), reason="there, a coroutine's frame keeps its caller's")
@pytest.mark.parametrize("history", ["blocked", "returned"])
def test_a_kept_failure_keeps_nothing_of_the_thread_beneath(history):
    async def creator(token):
        await after(history)
        return future(raises, KeyError(), False)

    async def main():
        token = Token()
        alive, failed = weakref.ref(token), await touch(future(creator, token))
        del token
        gc.collect()
        assert alive() is None
        with pytest.raises(KeyError):
            await touch(failed)

    run(main)


def test_threads_on_top_of_a_handler_never_see_it_and_are_not_kept():
    async def child(gate):
        seen = [sys.exception()]
        await touch(gate)
        return [*seen, sys.exception()], Token()

    async def main():
        for _ in range(3):
            try:
                raise KeyError
            except KeyError:
                gate = Channel()
                thread = future(child, gate)
                reply(gate, None)
                seen, token = await touch(thread)
                alive = weakref.ref(token)
                del thread, token
                assert seen == [None, None] and alive() is None

    run(main)


def test_a_thread_on_top_of_a_handler_has_the_budget_of_its_own_depth():
    def down(depth, action):
        return down(depth - 1, action) if depth else action()

    def start_in_handler(*call):
        try:
            raise KeyError
        except KeyError:
            return future(*call)

    async def main():
        down(2400, lambda: start_in_handler(int))
        return await touch(start_in_handler(down, 3000, int))

    assert run(main) == 0


class Plain:
    async def where(self):
        return this_node()


class Placed(Concurrent, Plain):
    pass


SHARED = []


def test_a_method_runs_where_its_object_lives():
    async def main():
        await touch(future(lambda: SHARED.append(Placed()), on=1))  # on sim, this hands over the original
        return [await touch(future(owner.where)) for owner in (Plain(), Placed(), SHARED.pop()) for _ in "ab"]

    assert run(main, nodes=2) == [0, 0, 0, 0, 1, 1]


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


def test_a_listener_sees_the_heap_in_the_order_of_spilling_and_without_the_woken():
    async def waiter(gate):
        while True:
            await touch(gate)

    async def main():
        first = Channel()
        spawn(waiter, first), spawn(waiter, Channel())
        reply(first, None)

    def note(node, thread, *fields):
        heap = view.heap(node)
        seen.append(([other.id for other in heap], len(heap), thread in heap))

    seen = []
    for kind in events.Blocked, events.Resumed:
        hooks.listen_to_fields(note, kind)
    try:
        run(main)
    finally:
        hooks.unlisten(note, events.Blocked, events.Resumed)
    assert seen[1:4] == [([2, 3], 2, True), ([3], 1, False), ([3, 2], 2, True)]
    assert tracepoints.blocked is None


@pytest.mark.parametrize("seed", range(4))
def test_timers_fire_by_deadline_and_then_in_the_order_of_setting(seed):
    generator, expected, fired = random.Random(seed), {}, []

    async def waiter(number, gate):
        seconds = generator.choice([1, 1, 2, generator.uniform(1, 3)])
        await sleep(0)
        expected[number] = now() + seconds, len(order)
        order.append(number)
        with contextlib.suppress(Timeout):
            await touch(gate, seconds)
            return
        fired.append(number)

    async def main():
        gates = [Channel() for _ in range(120)]
        for number, gate in enumerate(gates):
            spawn(waiter, number, gate)
        await sleep(0.5)
        for number in generator.sample(range(120), 80):
            reply(gates[number], None)
            del expected[number]
        for _ in range(200):  # timers that come and go, so that the heap is rebuilt
            kill(spawn(receive, None, generator.random()))

    order = []
    with settings.overriding(settings.Overrides(real_waits=False)):
        run(main)
    assert fired == sorted(expected, key=expected.get)


def test_wait_any_takes_a_source_that_is_named_twice():
    async def main():
        channel = Channel()
        waiting = future(wait_any, channel, Channel(), channel)
        reply(channel, 1)
        return await touch(waiting) is channel

    assert run(main)


def test_runs_in_several_os_threads_keep_apart_and_leave_the_recursion_limit_alone():
    async def server(requests, answers):
        while True:
            reply(answers, await touch(requests))

    async def main(start):
        requests, answers = Channel(), Channel()
        spawn(server, requests, answers)
        for number in range(start, start + 20_000):
            reply(requests, number)
            assert await touch(answers) == number
            limits.add(sys.getrecursionlimit())
        finished.append(start)

    limits, finished, interval = set(), [], sys.getswitchinterval()
    threads = [threading.Thread(target=run, args=(main, start)) for start in (0, 10**6)]
    sys.setswitchinterval(1e-5)
    try:
        with raised_once():
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(finished) == 2 and limits == {5000}


@contextlib.contextmanager
def raised_once():
    """So that no run changes the limit as it begins or ends."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


@pytest.mark.parametrize("reader", [now, this_node, node_count, self_pid])
def test_ctrl_c_is_raised_anywhere_inside_a_call_that_only_reads(reader):
    def probe(frame, event, arg):
        if event == "call":
            raised.append(_in_program(frame))

    async def main():
        sys.setprofile(probe)
        reader()
        sys.setprofile(None)

    raised = []
    run(main)
    assert len(raised) > 1 and all(raised)


def test_another_os_thread_cannot_operate_on_a_run():
    def meddle(channel):
        for operation in (lambda: reply(channel, 1), lambda: future(echo, 1), Channel):
            try:
                operation()
            except NoRuntime:
                refused.append(operation)

    async def main():
        thread = threading.Thread(target=meddle, args=[Channel()])
        thread.start()
        thread.join()

    refused = []
    run(main)
    assert len(refused) == 3

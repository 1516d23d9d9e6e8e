"""A thread's record, and its future."""

import contextvars
import weakref

import pytest
from runtime_kit import down, fail, forever

from stackthreads import Killed, future, run, sleep, spawn, touch
from stackthreads.scheduler import view


def test_a_future_and_a_down_show_what_they_hold():
    async def main():
        failed, holds_itself = future(fail), future(list)
        (await touch(holds_itself)).append(holds_itself)
        shown = [future(forever), future(int, "77"), failed, holds_itself, future(str, "x" * 10_000)]
        spawn(fail, monitor=True)
        with pytest.raises(ValueError):
            await touch(failed)
        return [repr(each) for each in (await down(), *shown)]

    *short, long = run(main)
    assert short == [
        "Down(pid=<0.7.0>, reason='failed', error=ValueError('boom'))",
        "<Future <0.4.0> pending>",
        "<Future <0.5.0> done: 77>",
        "<Future <0.2.0> raised ValueError('boom')>",
        "<Future <0.3.0> done: [...]>",
    ]
    assert len(long) < 120


def test_a_kept_future_keeps_nothing_of_its_context():
    variable = contextvars.ContextVar("variable")

    async def hold():
        variable.set(value := {1})
        await sleep(0)
        return weakref.ref(value)

    async def main():
        kept = future(hold)
        await touch(kept)
        await sleep(0)
        return (await touch(kept))()

    assert run(main) is None


def test_a_kill_that_comes_too_late_is_forgotten():
    """Or every later operation of the node would look for it."""

    async def main():
        def ends_before_it_is_told():
            node, me = view.running_node(), view.top(view.running_node())
            node.kill(me, Killed())
            return node.doomed

        return await touch(future(ends_before_it_is_told)), view.running_node().doomed

    assert run(main) == (1, 0)

"""A thread's record, and its future."""

import pytest
from runtime_kit import down, fail, forever

from stackthreads import future, run, spawn, touch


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

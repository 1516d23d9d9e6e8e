"""`why` explains a full channel, from any node."""

import pytest

from stackthreads.debugger.text import render

PROGRAM = """
from stackthreads import Channel, future, put, receive, run, spawn, touch

async def consume(jobs):
    await touch(jobs)
    await receive()

async def produce(jobs):
    for job in range(5):
        await put(jobs, job)

async def main():
    jobs = Channel(2)
    spawn(consume, jobs, name="clerk")
    await touch(future(produce, jobs, on={on}))

run(main, nodes=2)
"""


@pytest.mark.parametrize("on", [0, 1])
def test_why_goes_from_a_full_channel_to_its_last_taker(stdb, write, on):
    d = stdb(write(PROGRAM.format(on=on)))
    d.run()
    lines = "\n".join(map(render, d.command("why"))).splitlines()
    assert "waits for room in the full channel 0.1" in lines[-3]
    assert "clerk in consume" in lines[-1] and lines[-1].endswith("waits for a message")
    assert "<Channel 0.1 holding 2 of 2>" in "".join(map(render, d.command("print jobs")))

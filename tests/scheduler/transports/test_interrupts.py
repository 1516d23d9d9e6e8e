"""Ctrl-C."""

import os
import signal
import sys

import pytest
from runtime_kit import finish, start_script

from stackthreads import node_count, now, run, self_pid, this_node
from stackthreads.scheduler.transports.interrupts import _in_program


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
    assert raised and all(raised)


ACTIVITIES = {
    "asleep": "await sleep(3600)",
    "computing": "pass",
    "reading the clock": "now()",
    "forking": "await touch(future(int))",
    "calling": "await touch(future(int, on=1))",
    "in asyncio": "await from_asyncio(asyncio.sleep, 3600)",
}


@pytest.mark.parametrize("activity", ACTIVITIES)
@pytest.mark.parametrize("transport", ["sim", "process"])
def test_ctrl_c_ends_the_run_after_cleanup(tmp_path, transport, activity):
    program = f"""
        import asyncio, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        async def bystander():
            try: await receive()
            finally: print("cleaned", this_node())
        async def main():
            spawn(bystander, on=1)
            await touch(future(int, on=1))
            try:
                print("ready", flush=True)
                while True: {ACTIVITIES[activity]}
            finally: print("cleaned", this_node())
        try: go(main)
        except KeyboardInterrupt: print("interrupted")
    """
    process = start_script(tmp_path, program, transport, start_new_session=True)
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGINT)
    code, out, err = finish(process)
    assert (code, sorted(out.splitlines()), err) == (0, ["cleaned 0", "cleaned 1", "interrupted"], "")

"""Ctrl-C in a program with no debugger says who waits for whom."""

import os
import signal
import subprocess
import sys

import pytest

PROGRAM = """
import sys
from stackthreads import Channel, future, run, sleep, touch

async def worker(orders):
    await touch(orders)

async def clerk():
    await sleep(0.05)
    print("ready", flush=True)
    while sys.argv[2] == "busy":
        pass
    await sleep(1000)

async def main():
    job = future(worker, Channel(), on=1)
    future(clerk)
    await touch(job)

run(main, nodes=2, transport=sys.argv[1])
"""


@pytest.mark.parametrize("state", ["idle", "busy"])
@pytest.mark.parametrize("transport", ["sim", "process"])
def test_ctrl_c_names_each_wait_and_no_frame_of_the_runtime(write, transport, state):
    command = [sys.executable, write(PROGRAM), transport, state]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        report = process.communicate(timeout=30)[1]
    assert process.returncode == -signal.SIGINT
    waits = report.partition("Who waited for whom:\n")[2].splitlines()
    assert waits[0].startswith("  <0.1.0> in main at program.py:17 waits for") and "<1." in waits[0]
    assert any(" in worker at program.py:5 waits for" in line for line in waits)
    assert "in clerk" in report
    assert f"{os.sep}scheduler{os.sep}" not in report and report.count("Traceback") == 1

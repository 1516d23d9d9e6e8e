"""The delays that a search chooses for itself, and those that a story claims."""

import re

import pytest
from exploring_tools import SAMPLES

from stackthreads.debugger.explore.delays import longer_limits
from stackthreads.debugger.explore.schedule import load


@pytest.mark.parametrize(("timeout", "limit"), [(0.3, 0.5), (3, 5)])
def test_a_longer_timeout_is_outrun_too(cli, write, timeout, limit):
    program = write((SAMPLES / "late_reply.py").read_text().replace("0.05", str(timeout)))
    code, out, _ = cli(program, "--out", "saved.json")
    assert (code, load("saved.json").max_delay) == (1, limit)
    assert f"came {timeout} s late" in out
    assert cli(program, "--max-delay", 0.1).code == 0


@pytest.mark.parametrize("handler", ["raise", "raise SystemExit('it hangs')"])
def test_a_guard_against_hanging_causes_no_alarm(cli, write, handler):
    program = write(f"""
        async def work():
            job = future(int, on=1)
            await sleep(0.5)
            assert "done" in repr(job)
        async def main():
            try:
                await touch(future(work), timeout=2)
                await touch(future(int, on=1), timeout=2)
            except Timeout:
                {handler}
        run(main, nodes=2)
    """)
    code, out, _ = cli(program, "--runs", 300)
    assert code == 0
    assert "counts with --max-delay 5" in out


def test_timeouts_of_one_size_share_a_limit():
    limits = longer_limits([0.01, 0.15, 0.22, 0.3, 5, 3600], 0.1)
    assert limits == [(0.5, 0.15), (10, 5)]


def test_a_timeout_that_never_came_is_not_taken_for_a_later_one(cli, write):
    program = write("""
        async def answer(inbox):
            await sleep(0.06)
            reply(inbox, 1)
        async def main():
            inbox = Channel()
            spawn(answer, inbox, on=1)
            try:
                await touch(inbox, timeout=0.05)
            except Timeout:
                return
            await sleep(3)
            1 / 0
        run(main, nodes=2)
    """)
    code, out, _ = cli(program)
    assert code == 1
    assert "the timeout of <0.1.0>" in out and "and so never came" in out
    assert all(float(seconds) <= 0.1 for seconds in re.findall(r"came (\S+) s late", out))

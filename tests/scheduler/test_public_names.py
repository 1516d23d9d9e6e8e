"""The types of the API, and what misuse of it says."""

import asyncio
import dataclasses
import subprocess
import sys
from pathlib import Path

import pytest

import stackthreads
from stackthreads import (
    Channel,
    Concurrent,
    exclusive,
    future,
    new,
    receive,
    reply,
    run,
    send,
    sleep,
    spawn,
    stop_node,
    this_node,
    touch,
    wait_any,
)

TYPED = """
from typing import assert_type
from stackthreads import *

class Account(Concurrent):
    def __init__(self, balance: int) -> None: ...
    @exclusive
    async def deposit(self, amount: int) -> float: ...

def plain(number: int) -> str: ...

async def main() -> bytes:
    account = assert_type(await new(Account, 1, on=1), Account)
    assert_type(await touch(future(account.deposit, 5)), float)
    assert_type(future(plain, 1, on=1), Future[str])
    channel = Channel[int]()
    assert_type(await touch(channel, timeout=1), int)
    assert_type(await wait_any(channel, channel), Channel[int])
    assert_type(await from_asyncio(account.deposit, 1), float)
    assert_type(spawn(plain, 1), Pid)
    reply(channel, "text")  # type: ignore
    future(plain, "text")  # type: ignore
    await new(Account)  # type: ignore
    return b""

assert_type(run(main), bytes)
"""


def test_a_type_checker_knows_what_a_touch_returns(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "stackthreads").symlink_to(Path(stackthreads.__file__).parent)
    (tmp_path / "typed.py").write_text(TYPED)
    flags = "--warn-unused-ignores", "--follow-imports=silent", "--disable-error-code=empty-body"
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, "typed.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout


@dataclasses.dataclass
class Point:
    x: int


async def nothing():
    pass


MISUSES = {
    r"future\(nothing, \*args\)": lambda: future(nothing()),
    r"spawn\(f, \*args\)": lambda: spawn(3),
    r"no node 2.*nodes=3": lambda: future(int, on=2),
    r"no node -1": lambda: spawn(int, on=-1),
    r"such as on=1": lambda: future(int, on="1"),
    r"node 0 runs main": lambda: stop_node(0),
    r"write `async def <lambda>`": lambda: exclusive(lambda self: 1),
    r"class Point\(Concurrent\)": lambda: new(Point, 1),
    r"future\(f\)": lambda: touch(nothing()),
    r"wait_any\(\*sources\)": lambda: touch([]),
    r"at least one": lambda: wait_any(),
    r"takes a Channel": lambda: reply(future(int), 1),
    r"the_future.pid": lambda: send(future(int), 1),
    r"timeout=": lambda: receive(5),
    r"number of seconds": lambda: sleep("1"),
    r"NaN": lambda: touch(Channel(), timeout=float("nan")),
    r"inside run": lambda: run(int),
    r"loop.*from_asyncio": lambda: asyncio.sleep(1),
    r"directly.*from_asyncio": lambda: asyncio.sleep(0),
}


@pytest.mark.parametrize("advice", MISUSES)
def test_misuse_says_what_to_write(advice):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=advice):
        run(MISUSES[advice], nodes=2)


class Box(Concurrent):
    content = None

    async def swap(self, content):
        self.content, content = content, self.content
        return content


def test_misuse_outside_a_run():
    async def await_a_future():
        await future(int)

    for call in lambda: future(int), Channel, this_node, Box:
        with pytest.raises(RuntimeError, match=r"run\(main\)"):
            call()
    with pytest.raises(TypeError, match="await touch"):
        run(await_a_future)
    with pytest.raises(ValueError, match="'sim', 'process', 'mpi'"):
        run(int, transport="tcp")
    with pytest.raises(ValueError, match="nodes must be"):
        run(int, nodes=0)
    with pytest.raises(RuntimeError, match="earlier run"):
        run(reply, run(Channel), 1)


def test_windows_is_told_of_wsl_only_when_the_runtime_is_used():
    program = "import sys; sys.platform = 'win32'; import stackthreads; print('imported'); stackthreads.run"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.stdout == "imported\n" and "WSL" in done.stderr.splitlines()[-1]

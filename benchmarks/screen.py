"""The TUI on a pseudo-terminal: from a key to the last byte of the screen it causes, and the first screen."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pexpect
from harness import Row, main

PROGRAM = """\
import sys
from stackthreads import Channel, future, node_count, reply, run, spawn, touch

async def sleeper(bell):
    await touch(bell)

async def crowd(size):
    bell = Channel()
    for _ in range(size):
        spawn(sleeper, bell)

async def echo(requests, answers):
    while True:
        reply(answers, await touch(requests))

async def main():
    threads = int(sys.argv[1]) - 2
    for node in range(node_count()):
        await touch(future(crowd, -(-threads // node_count()), on=node))
    requests, answers = Channel(), Channel()
    spawn(echo, requests, answers)
    for turn in range(1_000_000):
        reply(requests, turn)
        answer = await touch(answers)

run(main, nodes=int(sys.argv[2]))
"""
LOOP_LINE = PROGRAM.split("\n").index("        reply(requests, turn)") + 1
QUIET_SECONDS = 0.25
"""A screen is finished when nothing has been written for this long."""
SIZES = {"120x40": (40, 120), "200x60": (60, 200)}


def open_screen(arguments: list[str], size: tuple[int, int]) -> tuple[pexpect.spawn, float]:
    """Start stdb, and time it until the first stop is drawn."""
    environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    start = time.perf_counter()
    child = pexpect.spawn(
        str(Path(sys.executable).with_name("stdb")), arguments, env=environment, dimensions=size
    )
    child.delaybeforesend = child.delayafterread = None
    child.expect_exact(b"globals", timeout=300)  # the last row of the variables, at any stop
    return child, last_byte(child, time.perf_counter()) - start


def last_byte(child: pexpect.spawn, latest: float) -> float:
    try:
        while True:
            child.read_nonblocking(1 << 16, QUIET_SECONDS)
            latest = time.perf_counter()
    except pexpect.TIMEOUT:
        return latest


def key_to_screen(child: pexpect.spawn) -> float:
    start = time.perf_counter()
    child.send("s")
    child.read_nonblocking(1 << 16, 30)
    return last_byte(child, time.perf_counter()) - start


def leave(child: pexpect.spawn) -> None:
    child.send("q")
    child.expect(pexpect.EOF)
    child.close()


def rows(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "crowd.py")
        program.write_text(PROGRAM)
        firsts = []
        for _ in range(1 if quick else 5):
            child, seconds = open_screen([str(program), "3", "1"], SIZES["120x40"])
            leave(child)
            firsts.append(seconds)
        yield Row("First screen, stopped in main (median)", "s", statistics.median(firsts), limit=1)
        for threads, nodes in (3, 1), (1000 if quick else 100_000, 16):
            for name, size in list(SIZES.items())[: 1 if quick else None]:
                commands = ["-ex", f"tbreak {LOOP_LINE}", "-ex", "run"]
                child, _ = open_screen([*commands, str(program), str(threads), str(nodes)], size)
                times = sorted(key_to_screen(child) * 1000 for _ in range(3 if quick else 40))
                leave(child)
                work = f"Key to screen, {threads:,} threads, {nodes} node{'s' * (nodes > 1)}, {name} (median)"
                beside = {"95th percentile": times[len(times) * 95 // 100 - 1]}
                yield Row(work, "ms", statistics.median(times), limit=50, beside=beside)


if __name__ == "__main__":
    main(rows)

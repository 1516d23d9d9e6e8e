"""Going back: what recording costs an aiohttp client, how long a step back takes, and the memory.

With `--million` it also measures the memory after a million requests, which takes about six minutes.
"""

import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from debuggers import PROGRAMS, marked
from harness import Row, installed, main

from stackthreads.debugger.boundary.record import CAPACITY
from stackthreads.debugger.driver import Debugger
from stackthreads.debugger.engine.copies import MAX_CHECKPOINTS

CLIENT = PROGRAMS / "client.py"
COMPUTATION = PROGRAMS / "computation.py"


def serve(listener: socket.socket) -> None:
    while True:
        with listener.accept()[0] as connection, suppress(ConnectionError):
            while request := connection.recv(4096):
                size = int(request.split()[1][1:])
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size + bytes(size))


@contextmanager
def server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = get_context("fork").Process(target=serve, args=[listener])
        process.start()
        try:
            yield str(listener.getsockname()[1])
        finally:
            process.kill()
            process.join()


def seconds_debugged(port: str, requests: int, history: str) -> float:
    with Debugger(CLIENT, port, str(requests), timeout=300) as d:
        d.command(f"set history {history}")
        d.run_to_exit()
        return float(d.output)


def recording(port: str, requests: int, rounds: int) -> Row:
    free = [sys.executable, str(CLIENT), port, str(requests)]
    times = [
        (
            seconds_debugged(port, requests, "on"),
            seconds_debugged(port, requests, "off"),
            float(subprocess.check_output(free)),
        )
        for _ in range(rounds)
    ]
    on, off, plain = map(min, zip(*times, strict=True))
    beside = {"over a free run": 100 * (on / plain - 1)}
    return Row("recording, over `set history off`", "%", 100 * (on / off - 1), limit=25, beside=beside)


def kilobytes(table: Path, *names: str) -> int:
    return sum(int(line.split()[1]) for line in table.read_text().splitlines() if line.startswith(names))


def megabytes(group: int) -> float:
    """Of a process group, with each shared page counted once."""
    total = 0
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(folder.name)) == group:
                total += kilobytes(folder / "smaps_rollup", "Pss:")
    return total / 1024


def memory(d: Debugger, requests: int) -> Row:
    """The bound is the record, and for each checkpoint as much as the program itself has."""
    pid = int(d.value("__import__('os').getpid()").value)
    own = kilobytes(Path(f"/proc/{pid}/status"), "RssAnon:", "RssFile:") / 1024
    bound = (CAPACITY >> 20) + (1 + MAX_CHECKPOINTS) * own
    used = megabytes(os.getpgid(pid))
    return Row(
        f"memory after {requests:,} requests", "MiB", used, limit=round(bound), beside={"the program": own}
    )


def step_back(d: Debugger) -> float:
    began = time.perf_counter()
    assert d.move("reverse-step").past
    return 1e3 * (time.perf_counter() - began)


def looking_back(port: str, requests: int, stops: int) -> Iterator[Row]:
    """The first step from a stop runs all since the last checkpoint again, so it is sampled at several."""
    batches = [requests, *random.Random(0).choices(range(requests // 200, requests // 100), k=stops - 1)]
    with Debugger(CLIENT, port, *map(str, batches), timeout=300) as d:
        d.break_at(*marked(CLIENT, "done"))
        first, further = [], []
        for stop in range(stops):
            d.move("continue" if stop else "run")
            if not stop and sys.platform == "linux":
                yield memory(d, requests)
            first.append(step_back(d))
            further += [step_back(d) for _ in range(4)]
            d.move("present")
    for which, times in ("the first", first), ("each further", further):
        work = f"{which} reverse-step after {requests:,} requests"
        yield Row(work, "ms", median(times), limit=100, beside={"the slowest": max(times)})


def long_run(port: str, requests: int) -> Row:
    with Debugger(CLIENT, port, str(requests), timeout=3000) as d:
        d.break_at(*marked(CLIENT, "done"))
        d.run()
        row = memory(d, requests)
        return replace(row, beside={**row.beside, "ms for a step back": step_back(d)})


def computation(turns: int) -> Row:
    with Debugger(COMPUTATION, str(turns), timeout=300) as d:
        d.break_at(*marked(COMPUTATION, "done"))
        began = time.perf_counter()
        d.run()
        beside = {"the computation": 1e3 * (time.perf_counter() - began)}
        first, beside["the next"] = step_back(d), step_back(d)
        return Row("the first reverse-step after a computation", "ms", first, beside=beside)


def rows(quick: bool, million: bool = False) -> Iterator[Row]:
    yield computation(100 if quick else 100_000_000)
    if installed("aiohttp"):
        with server() as port:
            yield recording(port, 100 if quick else 8000, 1 if quick else 5)
            yield from looking_back(port, 200 if quick else 100_000, 2 if quick else 15)
            if million and sys.platform == "linux":
                yield long_run(port, 200 if quick else 1_000_000)


if __name__ == "__main__":
    if wants_million := "--million" in sys.argv:
        sys.argv.remove("--million")
    main(partial(rows, million=wants_million))

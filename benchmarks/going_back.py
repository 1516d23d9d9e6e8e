"""Going back in an aiohttp client: what recording costs, how long a step back takes, and the memory.

A million requests would take minutes, so the last row gets their bytes from fewer and larger answers.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from debuggers import PROGRAMS, marked
from harness import Row, installed, main

from stackthreads.debugger.boundary.record import CAPACITY
from stackthreads.debugger.driver import Debugger

CLIENT = PROGRAMS / "client.py"
(DONE,) = marked(CLIENT, "done")
SMALL, LARGE = 100, 100_000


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
    with Debugger(CLIENT, port, str(requests), str(SMALL), timeout=300) as d:
        d.command(f"set history {history}")
        d.run_to_exit()
        return float(d.output)


def recording(port: str, requests: int, rounds: int) -> Row:
    free = [sys.executable, str(CLIENT), port, str(requests), str(SMALL)]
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


def megabytes(group: int) -> float:
    """Of a process group, with each shared page counted once."""
    total = 0
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(folder.name)) == group:
                lines = (folder / "smaps_rollup").read_text().splitlines()
                total += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total / 1024


def looking_back(port: str, requests: int, size: int) -> Iterator[Row]:
    what = f"after {requests:,} answers of {size:,} bytes"
    with Debugger(CLIENT, port, str(requests), str(size), timeout=300) as d:
        d.break_at(DONE)
        d.run()
        if sys.platform == "linux":
            used = megabytes(int(d.value("__import__('os').getpgrp()").value))
            yield Row(f"memory {what}", "MiB", used, beside={"the record's bound": CAPACITY >> 20})
        times = []
        for _ in range(10):
            began = time.perf_counter()
            assert d.move("reverse-step").past
            times.append(1e3 * (time.perf_counter() - began))
        yield Row(f"reverse-step {what}", "ms", median(times), limit=100, beside={"the first": times[0]})


def rows(quick: bool) -> Iterator[Row]:
    if installed("aiohttp"):
        with server() as port:
            yield recording(port, 100 if quick else 8000, 1 if quick else 3)
            yield from looking_back(port, 100 if quick else 100_000, SMALL)
            yield from looking_back(port, 10 if quick else 12_000, LARGE)


if __name__ == "__main__":
    main(rows)

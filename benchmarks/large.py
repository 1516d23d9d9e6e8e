"""The debugger on a large program: many blocked threads, a long local, and a long past."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from statistics import median

from debuggers import PROGRAMS, marked
from harness import Row, main

from stackthreads.debugger.driver import Debugger

LARGE, CROWD = PROGRAMS / "large.py", PROGRAMS / "crowd.py"
(LOOP,), (FORK,) = marked(LARGE, "loop"), marked(LARGE, "fork")
LIMIT = 100


def timed(question: Callable[[], bool]) -> float:
    start = time.perf_counter()
    right = question()
    elapsed = time.perf_counter() - start
    assert right
    return elapsed * 1e3


def looking(what: str, threads: int, items: int) -> Iterator[Row]:
    with Debugger(LARGE, str(threads), str(items), "0", timeout=300) as d:
        d.break_at(LOOP)
        d.run()
        assert d.value("count").value == str(threads + items)
        questions = {
            "a stop at a breakpoint": lambda: d.cont().line == LOOP,
            "info locals": lambda: d.locals()["numbers"].startswith("[0, 1"),
            "info threads": lambda: sum(group.count for group in d.threads().groups) == threads + 1,
            "why": lambda: "channel" in str(d.why("<0.2.0>")),
        }
        for name, question in questions.items():
            yield Row(
                f"{name}, with {what} (worst of 3)", "ms", max(timed(question) for _ in range(3)), limit=LIMIT
            )


def seconds_in(output: str) -> float:
    return float(output.partition("seconds: ")[2].split()[0])


def starting(threads: int) -> Row:
    def under_stdb(history: str) -> float:
        with Debugger(CROWD, str(threads), timeout=300) as d:
            d.command(f"set history {history}")
            d.run_to_exit()
            return seconds_in(d.output)

    free = seconds_in(subprocess.check_output([sys.executable, CROWD, str(threads)], text=True))
    beside = {"with history off": under_stdb("off") / free, "seconds of a free run": free}
    work = f"starting {threads:,} blocked threads"
    return Row(work, "times a free run", under_stdb("on") / free, limit=2, beside=beside)


def megabytes(program: int) -> tuple[float, int]:
    """The largest resident size among a program's process and its checkpoints, and how many they are."""
    table = subprocess.check_output(["ps", "-A", "-o", "pgid=,rss="], text=True)
    sizes = [int(rss) for group, rss in map(str.split, table.splitlines()) if int(group) == program]
    return max(sizes) / 1024, len(sizes)


def going_back(events: int) -> Iterator[Row]:
    with Debugger(LARGE, "0", "0", str(events // 2), timeout=300) as d:  # a future starts and ends
        d.break_at(LOOP, temporary=True)
        d.run()
        assert d.events(1)[0].index >= events
        size, processes = megabytes(int(d.value("process_group").value))
        lines = []
        waits = [timed(lambda: lines.append(d.move("reverse-step").line) is None) for _ in range(7)]
        assert lines[:3] == [LOOP - 1, LOOP - 2, LOOP - 4] and FORK in lines[3:], lines
    after = f"after {events:,} events"
    yield Row(
        f"reverse-step {after} (median of 7)", "ms", median(waits), limit=LIMIT, beside={"worst": max(waits)}
    )
    yield Row(f"the largest process {after}", "MB", size, beside={"processes": processes})


def rows(quick: bool) -> Iterator[Row]:
    for threads in (100,) if quick else (10_000, 100_000):
        yield from looking(f"{threads:,} blocked threads", threads, 2)
    yield starting(100 if quick else 1_000_000)
    for items in () if quick else (1_000_000, 10_000_000):
        yield from looking(f"a local of {items:,} items", 1, items)
    for events in (100,) if quick else (100_000, 1_000_000):
        yield from going_back(events)


if __name__ == "__main__":
    main(rows)

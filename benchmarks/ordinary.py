"""The debugger on ordinary programs: a crowd of tasks, `next`, and what asyncio pays for being watched."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from debuggers import PROGRAMS, Debugpy, marked
from harness import Row, installed, main
from large import LIMIT, seconds_in, timed

from stackthreads.debugger.driver import Debugger

TASKS = PROGRAMS / "tasks.py"
(LOOP,), (SPIN,), (ELSEWHERE,) = (marked(TASKS, marker) for marker in ("loop", "spin", "elsewhere"))


def crowd(size: int) -> Iterator[Row]:
    with Debugger(TASKS, "crowd", str(size), timeout=300) as d:
        d.break_at(LOOP)
        d.run()
        questions = {
            "a stop at a breakpoint": lambda: d.cont().line == LOOP,
            "info threads": lambda: d.threads().total == size + 2,
            "why": lambda: "event" in str(d.why("<0.1.0>")),
            "finding a task by name": lambda: d.select("counter").place.line == LOOP,
        }
        for name, question in questions.items():
            worst = max(timed(question) for _ in range(3))
            yield Row(f"{name}, with {size:,} tasks (worst of 3)", "ms", worst, limit=LIMIT)


def stepping(where: str, work: str, line: int) -> Row:
    with Debugger(TASKS, work, "0") as d:
        d.break_at(line, temporary=True)
        d.run()
        waits = [timed(lambda: d.next().reason == "step") for _ in range(101)]
    return Row(f"`next` in {where} (median of 101)", "ms", median(waits), limit=2)


def slowdown(what: str, work: str, size: int, limit: float, rounds: int) -> Row:
    def free() -> float:
        return seconds_in(subprocess.check_output([sys.executable, TASKS, work, str(size)], text=True))

    def under_stdb() -> float:
        with Debugger(TASKS, work, str(size), timeout=300) as debugger:
            debugger.break_at(ELSEWHERE)
            debugger.run_to_exit()
            return seconds_in(debugger.output)

    def under_debugpy() -> float:
        with Debugpy(TASKS, [work, str(size)], [ELSEWHERE], None) as debugpy:
            debugpy.event("terminated")
            return seconds_in(debugpy.output)

    ways = {"free": free, "stdb": under_stdb} | ({"debugpy": under_debugpy} if installed("debugpy") else {})
    times = [{name: way() for name, way in ways.items()} for _ in range(rounds)]
    best = {name: min(each[name] for each in times) for name in ways}
    alone = best.pop("free")
    title = f"{what}, breakpoint elsewhere"
    if sys.version_info < (3, 12):
        added = {name: max(seconds - alone, 0) / size * 1e6 for name, seconds in best.items()}
        return Row(
            title, "µs added", added.pop("stdb"), added, 2, beside={"a free run takes": alone / size * 1e6}
        )
    slowed = {name: seconds / alone for name, seconds in best.items()}
    return Row(title, "times a free run", slowed.pop("stdb"), slowed, limit=limit)


def rows(quick: bool) -> Iterator[Row]:
    for size in (100,) if quick else (1000, 100_000):
        yield from crowd(size)
    yield stepping("a task", "crowd", LOOP)
    yield stepping("an OS thread", "threaded", SPIN)
    items, count, rounds = (100, 20, 1) if quick else (30_000, 2000, 2)
    yield slowdown(f"{items:,} items through four asyncio queues", "pipeline", items, 1.5, rounds)
    if installed("aiohttp"):
        yield slowdown(f"{count:,} aiohttp requests, client and server", "requests", count, 1.25, rounds)


if __name__ == "__main__":
    main(rows)

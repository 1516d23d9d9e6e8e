"""How long the user waits: for the first stop, for `next`, `finish` and a watchpoint, beside debugpy."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from debuggers import PROGRAMS, Debugpy, marked
from harness import Row, installed, main

from stackthreads.debugger.driver import Debugger

STEPPED = PROGRAMS / "stepped.py"
FIRST, OVER, CALLEE, FINISHED, WATCHED, LOOP = (
    marked(STEPPED, marker)[0] for marker in ("first", "over", "callee", "finished", "watched", "loop")
)


def milliseconds(move: Callable[[], object], line: Callable[[], int | None], *lines: int) -> float:
    """The time of a move that must stop at one of these lines. Asking debugpy for the line is not timed."""
    start = time.perf_counter()
    move()
    elapsed = time.perf_counter() - start
    assert line() in lines, f"stopped at {line()}, not at {lines}"
    return elapsed * 1e3


def stdb_launch() -> float:
    command = [sys.executable, "-m", "stackthreads.ui", "--batch", "--json"]
    start = time.perf_counter()
    with subprocess.Popen(
        [*command, "-ex", f"break {FIRST}", "-ex", "run", STEPPED, "1"], stdout=subprocess.PIPE
    ) as stdb:
        stop = next(line for line in stdb.stdout if b'"event": "stop"' in line)
        elapsed = time.perf_counter() - start
        stdb.communicate()
    assert f'"line": {FIRST}'.encode() in stop
    return elapsed * 1e3


def debugpy_launch() -> float:
    start = time.perf_counter()
    with Debugpy(STEPPED, ["1"], [FIRST]) as debugpy:
        debugpy.stop()
        elapsed = time.perf_counter() - start
        assert debugpy.line() == FIRST
    return elapsed * 1e3


def stdb_moves(size: int, steps: int) -> dict[str, float]:
    with Debugger(STEPPED, str(size), timeout=300) as d:

        def line() -> int | None:
            return d.select().place.line

        d.break_at(OVER, temporary=True)
        d.run()
        costs = {"over": milliseconds(d.next, line, FINISHED)}
        assert d.step().line == CALLEE
        costs["finish"] = milliseconds(d.finish, line, FINISHED)
        assert d.next().line == WATCHED
        d.watch("box.value")
        costs["watch"] = milliseconds(d.cont, line, WATCHED + 2)
        d.delete()
        d.next()
        costs["next"] = median(milliseconds(d.next, line, LOOP - 1, LOOP) for _ in range(steps))
        return costs


def debugpy_moves(size: int, steps: int) -> dict[str, float]:
    with Debugpy(STEPPED, [str(size)], [OVER]) as d:
        d.stop()
        d.break_at([])
        costs = {"over": milliseconds(partial(d.move, "next"), d.line, FINISHED)}
        d.move("stepIn")
        assert d.line() == CALLEE
        costs["finish"] = milliseconds(partial(d.move, "stepOut"), d.line, FINISHED, WATCHED)
        d.break_at([LOOP])
        d.move("continue")
        d.break_at([])
        costs["next"] = median(
            milliseconds(partial(d.move, "next"), d.line, LOOP - 1, LOOP) for _ in range(steps)
        )
        return costs


def rows(quick: bool) -> Iterator[Row]:
    peer = installed("debugpy")
    launches = [(stdb_launch(), debugpy_launch() if peer else 0) for _ in range(1 if quick else 3)]
    ours, theirs = map(min, zip(*launches, strict=True))
    yield Row("from launch to first stop", "ms", ours, {"debugpy": theirs} if peer else {}, 4)
    for size, steps in [(100, 2)] if quick else [(5000, 3), (50_000, 30)]:
        own = stdb_moves(size, steps)
        other = debugpy_moves(size, steps) if peer else {}
        peers = {move: {"debugpy": other[move]} if other else {} for move in ("next", "over", "finish")}
        yield Row(f"next (median of {steps})", "ms", own["next"], peers["next"], 10, limit=2)
        yield Row(f"next over {size:,} calls", "ms", own["over"], peers["over"])
        yield Row(f"finish, with {size:,} calls to go", "ms", own["finish"], peers["finish"])
        yield Row(f"a watchpoint, over {size:,} calls", "µs a call", own["watch"] / size * 1e3)


if __name__ == "__main__":
    main(rows)

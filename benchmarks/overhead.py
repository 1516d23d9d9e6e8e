"""What a program pays for running under stdb, debugpy and pdb, when it never stops.

A breakpoint is "elsewhere", in a function that is never called, or "within" the busy function, on a branch
that is never taken. One "on a loop of the script" can have no tripwire, so on 3.11 it keeps the trace
function on. The program times itself, so start-up is left out. stdb keeps its history as usual.
"""

import json
import subprocess
import sys
from collections.abc import Iterator

from debuggers import PROGRAMS, Debugpy, marked, pdb_output
from harness import Row, installed, main

from stackthreads.debugger.driver import Debugger

BUSY = PROGRAMS / "busy.py"
Times = dict[str, list[float]]


def times_in(output: str) -> Times:
    return json.loads(output.partition("times: ")[2].splitlines()[0])


def free(args: list[str]) -> Times:
    return times_in(subprocess.check_output([sys.executable, BUSY, *args], text=True))


def under_stdb(args: list[str], lines: list[int], condition: str | None) -> Times:
    with Debugger(BUSY, *args, timeout=300) as debugger:
        for line in lines:
            debugger.break_at(line, condition)
        debugger.run_to_exit()
        return times_in(debugger.output)


def under_debugpy(args: list[str], lines: list[int], condition: str | None) -> Times:
    with Debugpy(BUSY, args, lines, condition) as debugpy:
        debugpy.event("terminated")
        return times_in(debugpy.output)


def under_pdb(args: list[str], lines: list[int], condition: str | None) -> Times:
    breaks = [f"break {line}" + (f", {condition}" if condition else "") for line in lines]
    return times_in(pdb_output(BUSY, args, [*breaks, "continue"]))


def compare(kinds: str, sizes: list[int], marker: str, condition: str | None = None) -> Iterator[Row]:
    args, lines = [kinds, *map(str, sizes)], marked(BUSY, marker)
    debuggers = {"stdb": under_stdb}
    if installed("debugpy"):
        debuggers["debugpy"] = under_debugpy
    if condition is not None:  # on the other rows pdb is no peer, and would take most of the time
        debuggers["pdb"] = under_pdb
    alone = free(args)
    times = {name: debugger(args, lines, condition) for name, debugger in debuggers.items()}
    for kind in kinds.split(","):
        for position, size in enumerate(sizes):
            base = alone[kind][position]
            added = {name: max(t[kind][position] - base, 0) / size * 1e6 for name, t in times.items()}
            work = f"{size:,} {kind}, breakpoint {marker}"
            if condition is not None:
                yield Row(f"`{condition}` is false, {size:,} times", "µs added", added.pop("stdb"), added, 5)
            elif sys.version_info < (3, 12):
                beside = {"a free run takes": base / size * 1e6}
                target = None if kind == "trips" else 2
                yield Row(work, "µs added", added.pop("stdb"), added, target, beside=beside)
            elif kind in ("futures", "trips"):  # stdb records each of their events, and debugpy none
                each = {name: t[kind][position] / size * 1e6 for name, t in times.items()}
                yield Row(work, "µs", each.pop("stdb"), each, beside={"a free run takes": base / size * 1e6})
            else:
                slowed = {name: t[kind][position] / base for name, t in times.items()}
                yield Row(work, "times a free run", slowed.pop("stdb"), slowed, limit=1.1)


def rows(quick: bool) -> Iterator[Row]:
    for marker in ("within",) if quick else ("elsewhere", "within", "on a loop of the script"):
        yield from compare("calls,loops", [100] if quick else [20_000, 200_000], marker)
        yield from compare("futures", [100] if quick else [3000, 30_000], marker)
    yield from compare("trips", [100] if quick else [3000, 30_000], "elsewhere")
    for condition in "number < 0", "number < box.limit":
        yield from compare("loops", [100] if quick else [3000, 30_000], "condition", condition)


if __name__ == "__main__":
    main(rows)

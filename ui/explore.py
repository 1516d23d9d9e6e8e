"""`stdb explore`: search a program's schedules for a failure."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic

from ..debugger.explore import policies
from ..debugger.explore.attaching import max_nodes
from ..debugger.explore.report import investigate
from ..debugger.explore.schedule import MAX_SECONDS, Schedule, ScheduleError, save, save_as_new
from ..debugger.explore.search import SearchPlan
from ..debugger.explore.target import DEFAULTS, SearchTarget, script
from ..debugger.program import HASH_SEED
from ..debugger.runtimes.choices import CannotExplore, Conditions
from ..debugger.script import ProgramError
from ..debugger.text import printable

SECONDS = 10.0


def main(argv: list[str]) -> int:
    """Exits 0 if no failure was found, 1 if one was, and 2 if the program could not be explored."""
    try:
        options = _parse(argv)
    except SystemExit as stop:
        return 2 if stop.code else 0
    if os.environ.get("PYTHONHASHSEED") != HASH_SEED:
        return _again_with_hash_seed(argv)
    try:
        return _explore(options)
    except (ProgramError, CannotExplore) as error:
        print(f"stdb explore: {_printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        print(*getattr(interrupt, "__notes__", ["Interrupted."]), file=sys.stderr)
        return 130


def _number(kind: type[int] | type[float], least: float, most: float) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            if least <= (value := kind(text)) <= most:
                return value
        except ValueError:
            pass
        wanted = "a whole number" if kind is int else "a number"
        span = f"from {least:,} to {most:,}" if most < sys.maxsize else f"of {least:,} or more"
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted} {span}")

    return convert


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stdb explore",
        usage="%(prog)s [OPTIONS] PROGRAM [--] [ARGS]",
        description="Run a program under many schedules. Shrink, explain and save the first that fails.",
        epilog="Options may also follow PROGRAM. Other words go to the program, as do all after --. "
        "Exit status: 0 if no failure was found, 1 if one was, 2 on a usage error.",
        allow_abbrev=False,
    )
    add, many = parser.add_argument, _number(int, 1, sys.maxsize)
    add("program", metavar="PROGRAM", help="a script that calls stackthreads.run")
    add("--runs", type=many, metavar="N", help="stop after N runs")
    add(
        "--seconds",
        type=_number(float, 0.001, MAX_SECONDS),
        metavar="S",
        help=f"stop after S seconds (default: {SECONDS:g}, unless --runs is given)",
    )
    add("--seed", type=int, default=0, metavar="N", help="another seed tries other schedules (default: 0)")
    add("--policy", choices=policies.names(), default=policies.MIX, help="how to choose (default: mix)")
    add("--nodes", type=_number(int, 1, max_nodes()), metavar="N", help="override the program's node count")
    add("--jobs", type=_number(int, 1, 512), default=0, metavar="N", help="processes (default: one a core)")
    add(
        "--steps",
        type=many,
        default=DEFAULTS.step_limit,
        metavar="N",
        help=f"a run fails if it takes more steps (default: {DEFAULTS.step_limit})",
    )
    add(
        "--max-delay",
        type=_number(float, 0, MAX_SECONDS),
        default=DEFAULTS.max_delay,
        metavar="S",
        help=f"how late a message or timer may be, in virtual seconds (default: {DEFAULTS.max_delay:g})",
    )
    add("--isolate", action="store_true", help="a new process for each run, which resets libraries too")
    add("--out", metavar="FILE", help="where to save a failure (default: a new NAME.schedule.json)")
    add("--force", action="store_true", help="let --out replace a file")
    return parser


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _parser()
    split = argv.index("--") if "--" in argv else len(argv)
    ours, theirs = argv[:split], argv[split + 1 :]
    options, others = parser.parse_known_args(ours)
    if others and ours.index(others[0]) < ours.index(options.program):
        parser.error(f"unrecognized option: {others[0]}")
    if flag := next((word for word in others if word.startswith("--")), None):
        parser.error(f"unrecognized option: {flag}. If it is the program's, put -- before its arguments")
    options.args = others + theirs
    if (out := options.out) is not None:
        if not out or os.path.isdir(out) or not os.path.isdir(os.path.dirname(out) or "."):
            parser.error(f"--out needs the name of a file in a folder that exists, not {out!r}")
        if os.path.lexists(out) and not options.force:
            parser.error(f"{out} exists: name another file, or add --force")
    return options


def _again_with_hash_seed(argv: list[str]) -> int:
    """Python fixes the order of sets as it starts, and a replay must see the same order."""
    command = [sys.executable, "-P", "-m", str(__package__), "explore", *argv]
    with subprocess.Popen(command, env={**os.environ, "PYTHONHASHSEED": HASH_SEED}) as child:
        before = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        try:
            while child.returncode is None:
                try:
                    child.wait()
                except KeyboardInterrupt:
                    child.send_signal(signal.SIGINT)
        finally:
            signal.signal(signal.SIGTERM, before)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _explore(options: argparse.Namespace) -> int:
    call = script(options.program, options.args)
    target = SearchTarget(call, Conditions(options.nodes, options.steps, options.max_delay), options.isolate)
    seconds = options.seconds or (inf if options.runs else SECONDS)
    plan = SearchPlan(options.runs or sys.maxsize, seconds, options.seed, options.policy, options.jobs)
    with _progress_bar(plan) as progress:
        report = investigate(target, plan, progress)
    print(_printable(report.text()), flush=True)
    if report.schedule is not None:
        try:
            path = _save(report.schedule._replace(program=options.program, args=tuple(options.args)), options)
        except ScheduleError as error:
            print(f"stdb explore: {_printable(str(error))}. Name another place with --out", file=sys.stderr)
            return 1
        words = ["stdb", "--replay", _not_a_flag(path), "-ex", "run", _not_a_flag(options.program)]
        print(f"\nSaved the schedule as {_printable(path)}. To open it at the failure:")
        print(f"  {_printable(shlex.join(words))}")
    return int(report.failed)


def _save(schedule: Schedule, options: argparse.Namespace) -> str:
    if options.out is None:
        return save_as_new(schedule, os.path.splitext(os.path.basename(options.program))[0])
    save(schedule, options.out, options.force)
    return str(options.out)


def _not_a_flag(path: str) -> str:
    return os.path.join(".", path) if path.startswith("-") else path


def _printable(text: str) -> str:
    """The program's text must not steer the terminal, nor fail to print on it."""
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


@contextmanager
def _progress_bar(plan: SearchPlan) -> Iterator[Callable[[int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("Exploring"), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    start = monotonic()
    # With no refresh of its own it starts no OS thread, which would make forking unsafe.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task = bar.add_task("", total=1)

        def show(runs: int) -> None:
            seconds = monotonic() - start
            share = min(max(runs / plan.runs, seconds / plan.seconds), 1)
            bar.update(task, completed=share, description=f"{runs:,} runs, {seconds:.0f} s", refresh=True)

        yield show

"""`stdb explore`: search a program's schedules for a failure."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import NoReturn

from ..debugger.explore import policies
from ..debugger.explore.attaching import checked_faults, known_faults, max_nodes
from ..debugger.explore.options import SECONDS, checked_options
from ..debugger.explore.plan import SearchPlan
from ..debugger.explore.report import investigate, tell
from ..debugger.explore.schedule import MAX_SECONDS, Schedule, ScheduleError, load, save, save_as_new
from ..debugger.explore.target import DEFAULTS, SearchTarget, script
from ..debugger.program import HASH_SEED
from ..debugger.runtimes.choices import CannotExplore
from ..debugger.script import ProgramError
from ..debugger.text import printable


def main(argv: list[str]) -> int:
    """Exits 0 if no failure was found, 1 if one was, and 2 if the program could not be explored."""
    try:
        options = _parse(argv)
    except SystemExit as stop:
        return 2 if stop.code else 0
    if os.environ.get("PYTHONHASHSEED") != HASH_SEED and not options.story:
        _again_with_hash_seed(argv)
    try:
        if options.story:
            print(_printable(tell(load(options.program))))
            return 0
        return _explore(options)
    except (ProgramError, CannotExplore, ScheduleError) as error:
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


def _faults(text: str) -> tuple[str, ...]:
    try:
        return checked_faults(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stdb explore",
        usage="%(prog)s [OPTIONS] PROGRAM [--] [ARGS]\n       %(prog)s --story SCHEDULE",
        description="Run a program under many schedules. Shrink, explain and save the first that fails.",
        epilog="Options may also follow PROGRAM. Other words go to the program, as do all after --. "
        "Exit status: 0 if no failure was found, 1 if one was, 2 if the program cannot be explored.",
        allow_abbrev=False,
    )
    add, many = parser.add_argument, _number(int, 1, sys.maxsize)
    add("program", metavar="PROGRAM", help="a script that uses stackthreads, asyncio or OS threads")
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
    add("--jobs", type=_number(int, 1, 512), metavar="N", help="processes (default: one a core)")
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
        metavar="S",
        help="how late a message or timer may be, in virtual seconds "
        f"(default: {DEFAULTS.max_delay:g}, and in some runs enough for the program's timeouts)",
    )
    faults = "; ".join(f"{kind}: {words}" for kind, words in known_faults().items())
    add("--faults", type=_faults, default=(), metavar="KIND,...", help=f"also try these faults ({faults})")
    add("--max-faults", type=many, metavar="N", help=f"faults in one run (default: {DEFAULTS.max_faults})")
    add("--allow-effects", action="store_true", help="let runs write files and reach servers, one at a time")
    add("--isolate", action="store_true", help="a new process for each run, which resets libraries too")
    add("--out", metavar="FILE", help="where to save a failure (default: a new NAME.schedule.json)")
    add("--force", action="store_true", help="let --out replace a file")
    add("--story", action="store_true", help="search nothing, and print the whole story of a schedule file")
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
    if options.max_faults and not options.faults:
        parser.error("--max-faults needs --faults")
    options.args = others + theirs
    if (out := options.out) is not None:
        if not out or os.path.isdir(out) or not os.path.isdir(os.path.dirname(out) or "."):
            parser.error(f"--out needs the name of a file in a folder that exists, not {out!r}")
        if os.path.lexists(out) and not options.force:
            parser.error(f"{out} exists: name another file, or add --force")
    return options


def _again_with_hash_seed(argv: list[str]) -> NoReturn:
    """Python fixes the order of sets as it starts, and a replay must see the same order."""
    command = [sys.executable, "-P", "-m", str(__package__), "explore", *argv]
    os.execve(sys.executable, command, {**os.environ, "PYTHONHASHSEED": HASH_SEED})


def _explore(options: argparse.Namespace) -> int:
    call = script(options.program, options.args)
    conditions, plan = checked_options(
        nodes=options.nodes,
        runs=options.runs,
        seconds=options.seconds or (None if options.runs else SECONDS),
        seed=options.seed,
        policy=options.policy,
        steps=options.steps,
        max_delay=options.max_delay,
        faults=options.faults,
        max_faults=options.max_faults or DEFAULTS.max_faults,
        allow_effects=options.allow_effects,
        jobs=options.jobs,
    )
    target = SearchTarget(call, conditions, options.isolate)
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

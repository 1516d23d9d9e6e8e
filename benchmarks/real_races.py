"""Real bugs of released libraries, under `stdb explore` and its peers, with the programs as they stand.

`races/cases.tsv` names each program's buggy release, its fixed release and its public report. The releases
are installed once, into a temporary folder. The peers need Python 3.12 or later. Each gets as many seconds of
processor time as our search gets of real time.
"""

import asyncio
import csv
import gc
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

from harness import installed

RACES = Path(__file__).with_name("races")
RELEASES = Path(tempfile.gettempdir(), f"stackthreads-races-{os.getuid()}-{sys.implementation.cache_tag}")
SECONDS, SECONDS_IF_FIXED, PATIENCE = 5, 2, 20
PEERS = "simloop", "seedloop", "frontrun"


def release(package: str, version: str) -> Path:
    """Under site-packages, so that every tool takes it for a library."""
    folder = RELEASES / "site-packages" / f"{package}-{version}"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
        subprocess.run([*pip, f"{package}=={version}"], check=True, capture_output=True)
    return folder


def python(library: Path, *words: object, seconds: float = 60) -> tuple[int | None, str]:
    """The exit code, or None if it did not end; and the output."""
    environment = {**os.environ, "PYTHONPATH": str(library)}
    command = [sys.executable, *map(str, words)]
    try:
        done = subprocess.run(command, env=environment, cwd=RELEASES, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return None, ""
    return done.returncode, done.stdout.decode()


def ours(program: Path, buggy: Path, fixed: Path) -> list[str]:
    explore = "-m", "stackthreads.ui", "explore", "--force", "--out", "schedule.json", "--seconds"
    start = time.monotonic()
    code, out = python(buggy, *explore, SECONDS, program)
    found = "MISSED"
    if code == 1:
        found = f"run {re.search(r'Run ([0-9,]+) failed', out)[1]}, {time.monotonic() - start:.1f} s in all"
    code, out = python(fixed, *explore, SECONDS_IF_FIXED, program)
    return [found, f"silent, {re.search(r'[0-9,]+ runs?', out)[0]}" if code == 0 else "FAILS"]


def theirs(peer: str, program: Path, buggy: Path, fixed: Path) -> str:
    attempt = partial(python, seconds=PATIENCE)
    code, out = attempt(buggy, __file__, peer, program)
    if code is None:
        return f"no answer in {PATIENCE} s"
    if code == 0:
        return f"none in {int(out.split()[-1]):,} runs"
    return "found" if attempt(fixed, __file__, peer, program)[0] == 0 else "fails the fixed release too"


def run_peer(peer: str, program: str) -> None:
    """In a process of its own. Prints the number of runs, or exits with 1 at a failure."""
    tool, main = __import__(peer), runpy.run_path(program)["main"]

    async def scenario(_: object) -> None:
        await main()

    def passes(seed: int) -> bool:
        if peer == "simloop":
            return tool.explore(main, [seed]) is None
        if peer == "seedloop":
            return tool.check(scenario, seeds=[seed], on_failure="return").error is None
        options = {"strategy": "random", "clock": "explored", "max_attempts": 1, "seed": seed}
        return asyncio.run(tool.explore(object, [scenario], lambda _: True, **options)).property_holds

    gc.freeze()  # simloop collects after every run
    clock = time.process_time  # the peers replace the other clocks
    end = clock() + SECONDS
    for seed in count():
        if not passes(seed):
            sys.exit(1)
        if clock() > end:
            print(seed + 1)
            return


def print_table() -> None:
    with open(RACES / "cases.tsv", encoding="utf-8", newline="") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    with ThreadPoolExecutor(4) as pool:
        wanted = {(case["package"], case[which]) for case in cases for which in ("buggy", "fixed")}
        list(pool.map(release, *zip(*wanted, strict=True)))
    peers = list(filter(installed, PEERS))
    titles = ["Bug", "Releases", "Plain run", "Ours", "Ours, when fixed", *peers]
    print(f"| {' | '.join(titles)} |\n{'| --- ' * len(titles)}|", flush=True)
    for case in cases:
        program = RACES / f"{case['program']}.py"
        buggy, fixed = (release(case["package"], case[which]) for which in ("buggy", "fixed"))
        cells = [
            f"[{case['program']}]({case['report']})",
            f"{case['package']} {case['buggy']}, {case['fixed']}",
            "passes" if python(buggy, program, seconds=10)[0] == 0 else "fails",
            *ours(program, buggy, fixed),
            *(theirs(peer, program, buggy, fixed) for peer in peers),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    run_peer(*sys.argv[1:]) if sys.argv[1:] else print_table()

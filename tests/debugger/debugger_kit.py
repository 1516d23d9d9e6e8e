"""Sessions as rows of `command -> report`. `@word` is the line of the program that ends in `# @word`."""

import os
import re
import sys
import time
from pathlib import Path

from stackthreads.debugger import CommandError
from stackthreads.debugger import records as r

PROGRAMS = Path(__file__).parent / "programs"
SAMPLES = Path(__file__).parents[2] / "samples"
STDB = [sys.executable, "-m", "stackthreads.ui"]


def marks(path):
    lines = enumerate(Path(path).read_text(encoding="utf-8").splitlines(), 1)
    return {match[1]: number for number, line in lines if (match := re.search(r"# @(\w+)$", line))}


def summary(record, names):
    match record:
        case r.Stop():
            place = f" {record.function} {names.get(record.line, record.line)}" if record.function else ""
            return record.reason + place + (f" on {record.node}" if record.node else "")
        case r.Stack() | r.Heap():
            return (
                " ".join(thread.frames[0].function for thread in record.threads if thread.frames) or "nothing"
            )
        case r.Value():
            return record.value
        case r.Exit():
            return f"exit {record.code}"
    return None


def play(debugger, path, script):
    numbers = marks(path)
    names = {number: f"@{name}" for name, number in numbers.items()}
    for row in script.strip().splitlines():
        command, _, wanted = (part.strip() for part in row.partition("->"))
        command = re.sub(r"@(\w+)", lambda match: str(numbers[match[1]]), command)
        try:
            reports = [text for record in debugger.command(command) if (text := summary(record, names))]
        except CommandError as error:
            assert wanted.startswith("error") and wanted[5:].strip() in str(error), (row, error)
        else:
            assert reports[-1:] == ([wanted] if wanted else []), row
    return debugger


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def is_gone(pid):
    try:
        os.kill(pid, 0)
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except ProcessLookupError:
        return True
    except FileNotFoundError:
        return False

"""Running one program under `python`, `stdb run` and the debugger, to compare what each gives."""

import difflib
import json
import os
import subprocess
import sys
from typing import NamedTuple

from debugger_kit import STDB


class Outcome(NamedTuple):
    code: int
    stdout: str
    stderr: str


def _call(command, cwd, env, stdin):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"} | env
    done = subprocess.run(
        command, cwd=cwd, env=environment, input=stdin, capture_output=True, text=True, timeout=100
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def under_python(*words, cwd, env=None, stdin=""):
    return _call([sys.executable, *words], cwd, env or {}, stdin)


def under_stdb_run(*words, cwd, env=None, stdin=""):
    return _call([sys.executable, "-P", *STDB[1:], "run", *words], cwd, env or {}, stdin)


def debugged(*words, cwd, env=None, stdin="", commands=("run",)):
    """The outcome, and the stops on the way. The commands must take the program to its end."""
    script = [word for command in commands for word in ("-ex", command)]
    done = _call(
        [sys.executable, "-P", *STDB[1:], "--batch", "--json", *script, *words], cwd, env or {}, stdin
    )
    events = [json.loads(line) for line in done.stdout.splitlines()]
    codes = [event["code"] for event in events if event["event"] == "exit"]
    assert codes, done
    texts = (
        "".join(event["text"] for event in events if event["event"] == "output" and event["stream"] == name)
        for name in ("stdout", "stderr")
    )
    return Outcome(codes[0], *texts), [event for event in events if event["event"] == "stop"]


def assert_as_python(*words, **options):
    """Returns the outcome. A stop at an uncaught exception is passed."""
    expected = under_python(*words, **options)
    for found in under_stdb_run(*words, **options), debugged(*words, **options, commands=["run", "c"])[0]:
        differences = difflib.unified_diff(repr(expected).split(), repr(found).split(), n=1)
        assert found == expected, " ".join(differences)
    return expected

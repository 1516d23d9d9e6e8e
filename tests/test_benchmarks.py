"""The benchmark command, at sizes that measure nothing. Each benchmark checks its own results."""

import subprocess
import sys
from pathlib import Path

RUN = Path(__file__).parents[1] / "benchmarks" / "run.py"


def run(*words):
    return subprocess.run([sys.executable, RUN, *words], capture_output=True, text=True, timeout=120)


def test_the_named_benchmarks_print_their_tables():
    done = run("--quick", "flatness", "large")
    assert done.returncode == 0, done.stderr
    assert [line for line in done.stdout.splitlines() if line.startswith("##")] == ["## flatness", "## large"]
    assert "| a mailbox, 100 long |" in done.stdout and "| reverse-step after 100 events" in done.stdout


def test_an_unknown_name_is_refused_with_the_choices():
    done = run("harness")
    assert done.returncode == 2
    assert "there is no benchmark 'harness'" in done.stderr and "threads" in done.stderr

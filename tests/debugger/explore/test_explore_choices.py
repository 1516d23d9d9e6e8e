"""The contract between `sim` and a policy."""

import runpy
import sys

import known_bugs
import polite_programs
import pytest
from exploring_tools import HERE, RACES, SAMPLES

from stackthreads.debugger.explore.attaching import attach, detach, known_runtimes
from stackthreads.debugger.runtimes.choices import Conditions
from stackthreads.scheduler import hooks, view
from stackthreads.scheduler.settings import Overrides, overriding

PROGRAMS = [
    *([str(SAMPLES / f"{name}.py")] for name in RACES),
    *([str(HERE / "known_bugs.py"), name] for name in known_bugs.BUGS),
    *([str(HERE / "polite_programs.py"), name] for name in polite_programs.NAMES),
]


@pytest.mark.parametrize("argv", PROGRAMS, ids=lambda argv: argv[-1].rpartition("/")[2])
def test_the_first_choice_is_the_schedule_of_a_plain_run(monkeypatch, argv):
    monkeypatch.setattr(sys, "argv", argv)

    def history():
        seen = []

        def note(event):
            pid = event.thread.pid if hasattr(event, "thread") else None
            seen.append((type(event), event.node.index, pid, view.clock(event.node)))

        with hooks.listening(note):
            runpy.run_path(argv[0], run_name="__main__")
        return seen

    with overriding(Overrides(real_waits=False)):
        plain = history()
    runs = attach(known_runtimes(), Conditions(), 0, lambda run, choices: 0, "search")
    try:
        assert history() == plain
    finally:
        detach(runs)
    assert sum(run.steps for run in runs)

"""The contract between `sim` and a policy."""

import runpy
import sys

import known_bugs
import polite_programs
import pytest
from exploring_tools import HERE, RACES, SAMPLES

from stackthreads.debugger.explore.policies.replay import Replay
from stackthreads.scheduler import hooks, view
from stackthreads.scheduler.choices import Chooser
from stackthreads.scheduler.settings import Overrides, overriding

PROGRAMS = [
    *([str(SAMPLES / f"{name}.py")] for name in RACES),
    *([str(HERE / "known_bugs.py"), name] for name in known_bugs.BUGS),
    *([str(HERE / "polite_programs.py"), name] for name in polite_programs.NAMES),
]


@pytest.mark.parametrize("argv", PROGRAMS, ids=lambda argv: argv[-1].rpartition("/")[2])
def test_the_first_option_is_the_schedule_of_a_plain_run(monkeypatch, argv):
    monkeypatch.setattr(sys, "argv", argv)

    def history(chooser):
        seen = []

        def note(event):
            pid = event.thread.pid if hasattr(event, "thread") else None
            seen.append((type(event), event.node.index, pid, view.clock(event.node)))

        with overriding(Overrides(chooser=chooser, real_waits=False)), hooks.listening(note):
            runpy.run_path(argv[0], run_name="__main__")
        return seen

    assert history(Chooser(Replay({}))) == history(None)

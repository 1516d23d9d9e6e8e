"""Schedules and seeds keep their meaning. Users have such files, so never record these ones again."""

import runpy
import sys
import zlib

import pytest
from exploring_tools import HERE, SAMPLES

from stackthreads import Deadlock
from stackthreads.debugger.explore.attaching import known_runtimes
from stackthreads.debugger.explore.failure import Failure
from stackthreads.debugger.explore.replay import replaying
from stackthreads.debugger.explore.schedule import load
from stackthreads.scheduler import events, hooks, view
from stackthreads.scheduler.settings import Overrides, overriding


def run_script(monkeypatch, name, *args):
    path = str((HERE if name == "known_bugs.py" else SAMPLES) / name)
    monkeypatch.setattr(sys, "argv", [path, *args])
    runpy.run_path(path, run_name="__main__")


@pytest.mark.parametrize("path", sorted((HERE / "schedules").glob("*.json")), ids=lambda path: path.stem)
def test_a_version_1_schedule_replays_whole(monkeypatch, path):
    schedule = load(str(path))
    with pytest.raises((AssertionError, Deadlock, ExceptionGroup)) as raised, replaying(schedule):
        run_script(monkeypatch, schedule.program, *schedule.args)
    assert Failure.of(raised.value, known_runtimes()).name == schedule.failure


SEEDED = {
    ("philosophers_fixed.py",): 3757424131,
    ("transfer_cycle_fixed.py",): 2071320867,
    ("late_reply_fixed.py",): 3518335678,
    ("known_bugs.py", "quorum", "fixed"): 3040135911,
}


@pytest.mark.parametrize("argv", SEEDED, ids=" ".join)
def test_a_seed_gives_the_run_that_it_always_gave(monkeypatch, argv):
    history = []

    def note(event):
        history.append(f"{type(event).__name__} {event.thread.pid} {view.clock(event.node):.6f}")

    for seed in None, 1, 2, 3:
        with (
            overriding(Overrides(seed=seed, real_waits=False)),
            hooks.listening(note, events.Started, events.Resumed, events.Ended),
        ):
            run_script(monkeypatch, *argv)
    assert zlib.crc32("\n".join(history).encode()) == SEEDED[argv]

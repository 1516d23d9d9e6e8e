"""One OS thread watches another, which does not wait for it."""

import threading

import pytest

from stackthreads.debugger.runtimes.asyncio.simulation.activity import Activity
from stackthreads.debugger.runtimes.asyncio.simulation.stragglers import Stragglers
from stackthreads.debugger.runtimes.asyncio.simulation.threads import SimThread


@pytest.mark.parametrize("moves_on", [False, True])
def test_a_stalled_os_thread_is_set_aside_unless_it_moves_on_during_the_look(monkeypatch, moves_on):
    stragglers, thread = Stragglers(), SimThread(0, None, threading.get_ident())
    thread.permit.append(None)

    def look(seen, frame):
        seen.idle_looks = 100
        if moves_on:
            stragglers.watched = None  # as the scheduler does when a step begins

    monkeypatch.setattr(Activity, "look", look)
    try:
        assert stragglers.set_aside(thread, 1) is not moves_on
    finally:
        stragglers.close()
    assert bool(thread.permit) is moves_on

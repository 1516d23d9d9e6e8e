"""Frames are lent to one OS thread, and taken back."""

import sys
from concurrent.futures import ThreadPoolExecutor

from stackthreads.debugger.agent.tracing import headroom


def reach(n=0):
    try:
        return reach(n + 1)
    except RecursionError:
        return n


def test_only_the_borrower_gets_deeper_and_the_limit_stays():
    with ThreadPoolExecutor(1) as other:
        before = reach(), other.submit(reach).result(), sys.getrecursionlimit()
        with headroom.headroom(70):
            assert (reach() - 70, other.submit(reach).result(), sys.getrecursionlimit()) == before
        assert reach() == before[0]


def test_the_depth_is_what_the_limit_counts():
    assert headroom.depth() + reach() + 1 == sys.getrecursionlimit()


def test_without_the_counter_the_limit_is_raised_instead(monkeypatch):
    monkeypatch.setattr(headroom, "_INDEX", None)
    monkeypatch.setattr(headroom, "budget", headroom._Budget())
    before = reach()
    with headroom.headroom(70):
        assert reach() == before + 70
    assert reach() == before

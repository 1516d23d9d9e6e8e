"""Patches reach types that are written in C, and leave them as they were."""

import datetime
import threading

import pytest

from stackthreads.debugger.runtimes.patches import Patches


@pytest.mark.parametrize(
    ("value", "method"),
    [(datetime.datetime.min, "toordinal"), (datetime.date.min, "toordinal"), (threading.Lock(), "locked")],
    ids=["inherited", "static type", "heap type"],
)
def test_a_method_of_a_c_type_is_replaced_and_restored(value, method):
    kind, patches = type(value), Patches()
    answer, namespace = getattr(value, method)(), dict(vars(kind))
    patches.set(kind, method, lambda self: "patched")
    try:
        assert getattr(value, method)() == "patched"
    finally:
        patches.undo()
    assert getattr(value, method)() == answer and vars(kind) == namespace
    with pytest.raises(TypeError, match="immutable"):
        setattr(kind, method, None)

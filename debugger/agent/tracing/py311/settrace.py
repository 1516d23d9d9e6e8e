"""The tracer for Python 3.11. It sleeps while only breakpoints matter, if their tripwires will wake it."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from types import CodeType, FrameType
from typing import Any

from ....runtimes.frames import outward
from ....source.places import DEBUGGER_FOLDER
from ..code_objects import ByCode
from ..codemap import CodeMap, Site
from ..headroom import FRAMES, budget
from ..interface import Target, is_machinery, new_lock, report_yield
from .frame_tracers import Local, SharedFrameTracer, forget_snapshot, outlive_error, programs_own
from .rewriting import TRIPWIRE, label
from .trace_slots import SPARE, TraceSlot, TraceSlots, count_without_calls
from .tripwires import Tripwires

_RETURN_VALUE, _YIELD_VALUE = dis.opmap["RETURN_VALUE"], dis.opmap["YIELD_VALUE"]
_NEAR_LIMIT, _AMPLE = 2 * SPARE, FRAMES // 2


class _Exclusive:
    """Holds the tracer's lock with tracing paused, for a stop in a finalizer would keep it from everyone."""

    def __init__(self, slots: TraceSlots, lock: AbstractContextManager[object]) -> None:
        self._slots, self._lock = slots, lock

    def __enter__(self) -> None:
        slot = self._slots.current()
        slot.left[0] += FRAMES
        slot.pause()
        self._lock.__enter__()

    def __exit__(self, *_: object) -> None:
        self._lock.__exit__(None, None, None)
        slot = self._slots.current()
        slot.unpause()
        slot.left[0] -= FRAMES


class Settrace:
    def __init__(self, target: Target, codemap: CodeMap) -> None:
        self._target = target
        self._lock = new_lock()
        self._locals: ByCode[Local | None] = ByCode()
        self._labelled: ByCode[dict[str, Site]] = ByCode()
        self._aimed = self._awake = False
        self._listeners: list[tuple[Any, Callable[..., None], Callable[..., None]]] = []
        self._slots = TraceSlots(self._make_on_call(), self._on_guest)
        self._exclusive = _Exclusive(self._slots, self._lock)
        self._tripwires = Tripwires(codemap, target.running_frames, self._settle, self._exclusive)
        self._slots.current()
        setattr(sys.modules["builtins"], TRIPWIRE, self._make_on_tripwire())

    def aim(self) -> None:
        target = self._target
        with self._exclusive:
            self._locals.by_id.clear()
            self._labelled.by_id.clear()
            self._tripwires.lay(target.breakpoint_lines, tidy=target.wants_only_breakpoints)
            self._aimed = target.wants_anything
            for slot in list(self._slots.all):
                slot.resting, slot.tripped = False, [frame for frame in slot.tripped if frame.f_lineno == 0]
            self._settle()  # first, or another OS thread might begin a frame that neither of these sees
            for frame in target.running_frames() if self._aimed else ():
                self._equip(frame)

    def rest(self) -> None:
        slot = self._slots.current()
        with self._lock:
            slot.resting = True
            self._set(slot)

    def remove(self) -> None:
        with self._exclusive:
            self._aimed = False
            self._settle()

    def untraced(self, listener: Callable[..., None]) -> Callable[..., None]:
        """While a trace function is set, even code that it ignores runs several times slower.

        While none is, a wrapper would add a sixth to a future. So this gives a `partial`, which has no frame,
        and its function changes as the tracer wakes and sleeps.
        """
        local = self._slots.local

        def paused(*fields: Any) -> None:
            slot = getattr(local, "slot", None) or self._slots.current()
            slot.pause()
            try:
                listener(*fields)
            finally:
                slot.unpause()

        switch = partial(paused if self._awake else listener)
        self._listeners.append((switch, listener, paused))
        return switch

    # Sleeping and waking

    def _settle(self) -> None:
        awake = self._aimed and not (self._target.wants_only_breakpoints and self._tripwires.suffice())
        for switch, listener, paused in self._listeners if awake != self._awake else ():
            switch.__setstate__((paused if awake else listener, (), None, None))
        self._awake = awake
        for slot in list(self._slots.all):
            self._set(slot)

    def _set(self, slot: TraceSlot) -> None:
        slot.switch(bool(slot.guest or slot.tripped or (self._awake and not slot.resting)))

    def _on_guest(self, slot: TraceSlot) -> None:
        with self._lock:
            self._set(slot)
            for frame in outward(sys._getframe(1)) if slot.guest else ():
                self._equip(frame, shared=True)

    def _make_on_tripwire(self) -> Callable[[str], None]:
        target, labelled, local = self._target, self._labelled.by_id, self._slots.local

        def on_tripwire(name: str) -> None:
            try:
                slot = local.slot
            except AttributeError:
                slot = self._slots.current()
            frame = sys._getframe(1)
            if slot.resting or not self._aimed or (slot.guest and type(frame.f_trace) is SharedFrameTracer):
                return
            if slot.left[0] < _AMPLE:
                raise RecursionError  # the tripwire lends frames, and calls again
            labels = labelled.get(id(frame.f_code))
            if labels is None:
                with self._exclusive:
                    self._local_of(frame.f_code)
                    labels = labelled.get(id(frame.f_code), {})
            # A false condition is dealt with here: to wake the tracer would add half to its cost.
            if name in labels and (slot.on or not target.slips_past(frame, labels[name])):
                self._trip(slot, frame)

        vars(on_tripwire).update(count_without_calls())
        return on_tripwire

    def _trip(self, slot: TraceSlot, frame: FrameType) -> None:
        """Be on until the frame's next statement."""
        if slot.is_paused:  # no line event would follow
            return
        with self._exclusive:
            self._equip(frame, shared=slot.guest is not None)
            slot.tripped.append(frame)
            self._set(slot)

    # Calls

    def _make_on_call(self) -> Callable[..., Any]:
        locals_ = self._locals.by_id

        def on_call(slot: TraceSlot, frame: FrameType, event: str, arg: Any) -> Any:
            if slot.left[0] > _NEAR_LIMIT and slot.guest is None:
                if self._tripwires.patience:
                    self._tripwires.count_call()
                try:
                    local = locals_[id(frame.f_code)]
                except KeyError:
                    pass
                else:
                    frame.f_trace_lines = local is not None  # a line event that nobody hears costs 7 ns
                    return local
            slot.left[0] += FRAMES
            try:
                self._begin(slot, frame, slot.left[0] - FRAMES + 1)
            except BaseException:
                outlive_error(slot, frame)
                raise
            finally:
                slot.left[0] -= FRAMES
            return None

        return on_call

    def _begin(self, slot: TraceSlot, frame: FrameType, left: int) -> None:
        """The long way to begin a frame, which has `left` more beneath the OS thread's limit."""
        beyond = slot.left[1] - sys.getrecursionlimit()
        slot.keep_spare()  # `sys.setrecursionlimit` takes them away
        if left < beyond and not frame.f_code.co_filename.startswith(DEBUGGER_FOLDER):
            raise RecursionError("maximum recursion depth exceeded")  # as Python would, with none spare
        with self._lock:
            self._equip(frame, shared=slot.guest is not None)
        if isinstance(frame.f_trace, SharedFrameTracer):
            frame.f_trace.tell_guest(slot, frame, "call", None)

    def _equip(self, frame: FrameType, shared: bool = False) -> None:
        local = self._local_of(frame.f_code) if self._aimed else None
        if isinstance(frame.f_trace, SharedFrameTracer):
            frame.f_trace.ours = local
        elif (theirs := programs_own(frame)) is not None or shared:
            frame.f_trace, frame.f_trace_lines = SharedFrameTracer(self._slots.current, theirs, local), True
        else:
            frame.f_trace, frame.f_trace_lines = local, local is not None

    def _local_of(self, code: CodeType) -> Local | None:
        if id(code) in self._locals.by_id:
            return self._locals.by_id[id(code)]
        target, local = self._target, None
        self._tripwires.begin(code)
        if target.wants_file(code.co_filename):
            sites, returns = target.wanted_sites(code), target.wants_return(code)
            if sites or returns or target.wants_raises:
                local = self._make_local(sites, returns)
            if TRIPWIRE in code.co_names:
                self._labelled.add(code, {label(site.place[2]): site for site in sites.values()})
        return self._locals.add(code, local)

    # Lines, returns and exceptions

    def _make_local(self, sites: Mapping[int, Site], returns: bool) -> Local:
        target = self._target
        thrown_into: set[int] = set()  # generators that leave their `yield` by an exception

        def local(frame: FrameType, event: str, arg: Any) -> None:
            if event == "line":
                if thrown_into:
                    thrown_into.discard(id(frame))
                if frame.f_lasti not in sites:
                    return
            elif not (returns or (event == "exception" and target.wants_raises)):
                return
            left = budget.left
            left[0] += FRAMES
            try:
                if event == "line":
                    self._reach(frame)
                    target.on_statement(frame, sites[frame.f_lasti])
                elif event == "exception":
                    if returns and frame.f_code.co_code[frame.f_lasti] == _YIELD_VALUE:
                        thrown_into.add(id(frame))
                    if target.wants_raises and frame.f_lineno and not is_machinery(frame, arg[1]):
                        target.on_raise(frame, arg[1], _less_refused_call(arg[2]))
                elif id(frame) in thrown_into:
                    thrown_into.remove(id(frame))
                elif event == "return":  # a suspension and an unwinding are reported so too
                    opcode = frame.f_code.co_code[frame.f_lasti]
                    if opcode == _RETURN_VALUE:
                        target.on_return(frame, arg)
                    elif opcode == _YIELD_VALUE:
                        report_yield(target, frame, arg)
            except BaseException:
                outlive_error(self._slots.current(), frame)
                raise
            finally:
                forget_snapshot(frame)
                left[0] -= FRAMES

        return local

    def _reach(self, frame: FrameType) -> None:
        slot = self._slots.local.slot
        if slot.tripped:
            with self._lock:
                slot.tripped = [other for other in slot.tripped if other is not frame and other.f_lineno == 0]
                self._set(slot)


def _less_refused_call(traceback: Any) -> Any:
    """A frame that was refused for its depth has never run, so the exception begins in its caller."""
    inner = traceback and traceback.tb_next and traceback.tb_next.tb_next
    if inner and inner.tb_frame.f_code.co_name == "on_call" and inner.tb_frame.f_globals is globals():
        traceback.tb_next = None
    return traceback

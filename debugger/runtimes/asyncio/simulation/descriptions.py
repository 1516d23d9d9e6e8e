"""Words for tasks, timers and OS threads. Nothing here runs the program's code."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from types import FrameType
from typing import Any

from ....source.places import OWN_FOLDERS, is_program, program_place, short_name

_STANDARD = os.path.dirname(os.__file__) + os.sep


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        if not frame.f_code.co_filename.startswith(OWN_FOLDERS):
            yield frame
        frame = frame.f_back


def program_point(frames: Iterable[FrameType]) -> Hashable | None:
    own = (frame for frame in frames if is_program(frame.f_code.co_filename))
    return next(((frame.f_code.co_firstlineno, frame.f_lasti) for frame in own), None)


def _is_standard(frame: FrameType) -> bool:
    name = frame.f_code.co_filename
    return name.startswith((_STANDARD, "<frozen ")) and "-packages" not in name


def place_of(frames: list[FrameType]) -> str:
    """Such as "in main at app.py:9": of the program if it has a frame here, or else of a library."""
    if place := program_place(frames):
        return place
    for frame in [frame for frame in frames if not _is_standard(frame)] or frames:
        code = frame.f_code
        return f"in {short_name(code.co_qualname)} at {os.path.basename(code.co_filename)}:{frame.f_lineno}"
    return ""


def await_chain(task: Any) -> list[FrameType]:
    """Innermost first."""
    frames, link = [], task.get_coro()
    while (frame := getattr(link, "cr_frame", None) or getattr(link, "gi_frame", None)) is not None:
        frames.append(frame)
        link = getattr(link, "cr_await", None) or getattr(link, "gi_yieldfrom", None)
    return frames[::-1]


def plain_values(task: Any) -> list[object]:
    """The numbers and strings among its variables, which change while it makes progress."""
    values = (value for frame in await_chain(task) for value in frame.f_locals.values())
    return [value for value in values if type(value) in (int, float, str, bytes)]


def describe_task(task: Any) -> str:
    chain = await_chain(task)
    called = [frame for frame in chain if not frame.f_code.co_name.startswith("_")][:1]
    is_inside = called and place_of(called) != place_of(chain)
    inner = f", inside {called[0].f_code.co_qualname}" if is_inside else ""
    return f"the task {place_of(chain)}{inner}" if chain else "a task that has ended"


def function_name(function: Any) -> str:
    while isinstance(function, partial):
        is_in_context = getattr(function.func, "__qualname__", "") == "Context.run" and function.args
        function = function.args[0] if is_in_context else function.func
    return short_name(getattr(function, "__qualname__", None) or type(function).__name__)


def _waiter_of(future: Any) -> Any:
    owners = (getattr(callback, "__self__", None) for callback, _ in future._callbacks or ())
    return next((owner for owner in owners if isinstance(owner, asyncio.Task)), None)


def describe_callback(handle: Any) -> str:
    callback = handle._callback
    owner, name = getattr(callback, "__self__", None), function_name(callback)
    if isinstance(owner, asyncio.Task) and name != "Task.cancel":
        chain = await_chain(owner)
        return f"the next step {place_of(chain)}" if chain else "the end of a task"
    noun = "sleep" if name == "_set_result_unless_cancelled" else "timeout"
    is_timer = isinstance(handle, asyncio.TimerHandle)
    if is_timer or name == "Timeout._on_timeout":
        noun = noun if is_timer else "timeout of zero seconds"  # with which libraries poll
        fields = getattr(owner, "__dict__", {})
        for subject in (*handle._args[:1], owner, fields.get("_task"), fields.get("_host_task")):
            if isinstance(subject, asyncio.Future):
                task = subject if isinstance(subject, asyncio.Task) else _waiter_of(subject)
                if task is not None and (chain := await_chain(task)):
                    return f"the {noun} {place_of(chain)}"
        return f"the timer for {name}"
    return f"the call of {name}"


def timers_due(loop: Any, now: float) -> list[Any]:
    return sorted(timer for timer in loop._scheduled if timer._when <= now and not timer._cancelled)


def describe_turn(loop: Any, number: int) -> str:
    return "the loop's turn" if number == 0 else f"the turn of the loop in OS thread {number}"


def describe_thread(number: int, thread: Any, frame: FrameType | None) -> str:
    frames = list(frames_from(frame))
    if number == 0:
        return f"the main OS thread {place_of(frames)}".rstrip()
    if program_place(frames):
        return f"OS thread {number} {place_of(frames)}"
    for outer in frames:
        if outer.f_code.co_qualname == "_WorkItem.run":
            return f"the result of the job {_job_name(outer.f_locals['self'])} in OS thread {number}"
        if outer.f_code.co_qualname == "_worker" and "work_queue" in outer.f_locals:
            return f"the next job of the executor's OS thread {number}"
    if not all(map(_is_standard, frames)):
        return f"OS thread {number} {place_of(frames)}"
    target = vars(thread).get("_target") or type(thread).run
    if function_name(target) == "_worker":
        return f"the first job of the executor's OS thread {number}"
    return f"OS thread {number} ({function_name(target)})"


def _job_name(item: Any) -> str:
    return function_name(item.fn if hasattr(item, "fn") else item.task[0])  # the latter since 3.14

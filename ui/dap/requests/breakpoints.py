"""Requests that set breakpoints: on lines, on functions, and on exceptions and events of the runtime."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from ....debugger.commands.catchable import CATCHABLE
from ....debugger.records import Breakpoint, CommandError, Frame
from ..adapter import Adapter
from ..breakpoint_sync import EVENTS, FUNCTIONS
from ..framing import Json
from ..logpoints import template
from ..request import Arguments, Request
from .table import handles

_UNCAUGHT = "uncaught"
_FILTERS = [
    {"filter": _UNCAUGHT, "label": "Uncaught exceptions", "default": True},
    {
        "filter": "throw",
        "label": "Raised exceptions",
        "supportsCondition": True,
        "conditionDescription": "A class, such as KeyError, or an expression that may use `exception`",
    },
    *(
        {"filter": event, "label": f"Event: {event}", "description": when.summary, "supportsCondition": True}
        for event, when in CATCHABLE.items()
        if event != "throw"
    ),
]


@handles(
    "setBreakpoints",
    while_running=True,
    supportsConditionalBreakpoints=True,
    supportsHitConditionalBreakpoints=True,
    supportsLogPoints=True,
)
def set_breakpoints(adapter: Adapter, request: Request) -> Json:
    source = request.need("source", dict)
    path, reference = adapter.sources.path_of(Arguments(source)), Arguments(source).count("sourceReference")

    def make(wish: Arguments) -> Breakpoint:
        line = wish.count("line") + 1 - adapter.client.first_line
        sources = adapter.session.engine.sources
        # What has a reference may have no file to be found by its name.
        places, _ = sources.locate(str(line), path) if reference else sources.locate(f"{path}:{line}")
        return _entry(f"{path}:{line}", places, wish)

    wishes = request.objects("breakpoints")
    if not request.holds("breakpoints", list):
        wishes = [Arguments({"line": line}) for line in request.each("lines", int)]
    # A file and the text that was loaded from it are two tabs, each with breakpoints of its own.
    return {"breakpoints": _replace(adapter, f"{reference}:{path}", make, wishes, source)}


@handles("setFunctionBreakpoints", while_running=True, supportsFunctionBreakpoints=True)
def set_function_breakpoints(adapter: Adapter, request: Request) -> Json:
    def make(wish: Arguments) -> Breakpoint:
        name = wish.need("name", str)
        return _entry(name, adapter.session.engine.sources.locate(name)[0], wish)

    return {"breakpoints": _replace(adapter, FUNCTIONS, make, request.objects("breakpoints"))}


@handles(
    "setExceptionBreakpoints",
    while_running=True,
    exceptionBreakpointFilters=_FILTERS,
    supportsExceptionFilterOptions=True,
)
def set_exception_breakpoints(adapter: Adapter, request: Request) -> Json:
    wishes = [Arguments({"filterId": name}) for name in request.each("filters", str)]
    wishes += request.objects("filterOptions")
    uncaught = [wish.need("filterId", str) == _UNCAUGHT for wish in wishes]
    caught = [wish for wish, skip in zip(wishes, uncaught, strict=True) if not skip]
    answers = iter(_replace(adapter, EVENTS, _catchpoint, caught))
    adapter.options.stop_on_uncaught = any(uncaught)
    return {"breakpoints": [{"verified": True} if skip else next(answers) for skip in uncaught]}


def _replace(
    adapter: Adapter,
    group: str,
    make: Callable[[Arguments], Breakpoint],
    wishes: Sequence[Arguments],
    source: Json | None = None,
) -> list[Json]:
    engine = adapter.session.engine
    if not adapter.options.debugging:
        return [{"verified": False, "message": "this run is without debugging"} for _ in wishes]
    answers = adapter.breakpoints.replace(
        engine.breakpoints, group, [partial(make, wish) for wish in wishes], source
    )
    adapter.session.publish_breakpoints()
    return answers


def _entry(location: str, places: tuple[Frame, ...], wish: Arguments) -> Breakpoint:
    message = wish.get("logMessage", "")
    return Breakpoint(
        0,
        "dprintf" if message else "break",
        location,
        places,
        condition=wish.get("condition", "").strip() or None,
        ignore=_hits_to_ignore(wish.get("hitCondition", "").strip()),
        template=template(message) if message else None,
    )


def _hits_to_ignore(text: str) -> int:
    match = re.fullmatch(r"(>=|>|)\s*([0-9]{1,18})", text or "1")
    if match is None:
        raise CommandError(f"bad hit count {text!r}: write N or >=N to stop from the Nth hit on, or >N")
    return max(int(match[2]) - (match[1] != ">"), 0)


def _catchpoint(wish: Arguments) -> Breakpoint:
    event, condition = wish.need("filterId", str), wish.get("condition", "").strip()
    if event not in CATCHABLE:
        raise CommandError(f"there is no filter {event!r}")
    if event == "throw" and condition.isidentifier():
        return Breakpoint(0, "catch", f"throw {condition}")
    return Breakpoint(0, "catch", event, condition=condition or None)

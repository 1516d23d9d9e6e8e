"""Running the user's expressions and statements in a frame."""

from __future__ import annotations

import sys
from _thread import get_ident
from collections.abc import Callable, Mapping
from types import CodeType, CoroutineType, FrameType
from typing import Any

from ... import values
from ...records import CommandError
from ...runtimes.base import NodeView
from ...values import ValueFormatter, describe_error
from ..tracing import frame_locals
from .frames import ShownFrame
from .snippets import Snippet, enclosing_class, prepare
from .threads import ThreadTable
from .time_limit import time_limit


class Interrupted(BaseException):
    """Ends an expression that the user has lost patience with."""


def prepare_in(text: str, frame: FrameType | None) -> Snippet:
    return prepare(text, enclosing_class(frame and frame.f_code)) if "__" in text else prepare(text)


class Evaluator:
    def __init__(self, threads: ThreadTable) -> None:
        self._threads = threads
        self._format = ValueFormatter(time_limit)
        self.running_in: int | None = None
        """The OS thread in which the user's code is running, and may be interrupted."""
        self.offered: Mapping[str, Any] = {}
        """The names that the present stop's catchpoint offers."""

    def show(self, value: object, budget: int = 200) -> str:
        with self._threads.frozen():
            return self._format(value, budget)

    def test(self, text: str, frame: FrameType | None, offered: Mapping[str, Any] | None) -> Any:
        """An expression in a running frame, at the least cost. Raises what it raises."""
        snippet = prepare_in(text, frame)
        if frame is None:
            return self.within(snippet, {}, offered or {})
        self.running_in = get_ident()
        try:
            variables = frame_locals.read(frame, None if snippet.may_change else snippet.names)
            if offered is None and not (snippet.has_scopes or snippet.may_change or snippet.owners):
                return eval(snippet.code, frame.f_globals, variables)
            variables = variables if offered is None else {**offered, **variables}
            return self.within(snippet, frame.f_globals, variables, frame.f_code)
        finally:
            self.running_in = None

    def within(
        self,
        snippet: Snippet,
        globals_: dict[str, Any],
        variables: Mapping[str, Any],
        code: CodeType | None = None,
    ) -> Any:
        with self._threads.frozen():
            return eval(snippet.code, _namespace(snippet, globals_, variables, code))

    def run(self, text: str, shown: ShownFrame | None, node: NodeView | None) -> Any:
        """Run what was typed at the prompt, and write what it assigns back to the frame."""
        snippet = prepare_in(text, shown.frame if shown else None)
        globals_ = shown.frame.f_globals if shown else vars(sys.modules["__main__"])
        # The built-in `exit` would close the program's standard input.
        space = {"exit": sys.exit, "quit": sys.exit} | globals_
        offered = {"exception": shown.error} if shown and shown.error is not None else self.offered
        variables = {**offered, **(shown.variables() if shown else {})}
        space |= _namespace(snippet, globals_, variables, shown.frame.f_code if shown else None)
        before = dict(space)
        self.running_in = get_ident()
        try:
            with self._threads.frozen(node):
                value = eval(snippet.code, space)
        except Interrupted:
            raise CommandError("interrupted") from None
        except BaseException as error:
            raise CommandError(describe_error(error)) from None
        finally:
            self.running_in = None
            for name, new in space.items():
                if name != "__builtins__" and (name not in before or before[name] is not new):
                    if shown is None:
                        globals_[name] = new
                    else:
                        shown.assign(name, new)
        if type(value) is CoroutineType and not value.cr_suspended and snippet.may_change:
            value.close()
            raise CommandError("that would have to be awaited, and the debugger never changes the schedule")
        return value


def _namespace(
    snippet: Snippet, globals_: dict[str, Any], variables: Mapping[str, Any], code: CodeType | None
) -> dict[str, Any]:
    # One namespace serves as the globals, so that comprehensions and lambdas see the frame's variables.
    space = dict(variables) if snippet.may_change else {}  # a call may be of `locals` or `eval`
    space["__builtins__"] = globals_.get("__builtins__") or sys.modules["builtins"]
    for name in snippet.names:
        if name in variables:
            value = variables[name]
        elif name in globals_:
            value = globals_[name]
        elif name == "super" and code is not None:
            value = _super_in(code, variables)
        else:
            continue
        space[name] = values.value_display.original(value) if name in snippet.owners else value
    return space


def _super_in(code: CodeType, variables: Mapping[str, Any]) -> Callable[..., Any]:
    """`super` as a method's own code has it, though the method may never mention it."""

    def super_(*args: Any) -> Any:
        if args:
            return super(*args)
        if not code.co_argcount or code.co_varnames[0] not in variables:
            raise RuntimeError("super(): no arguments")
        first = variables[code.co_varnames[0]]
        classes = (*(first.__mro__ if isinstance(first, type) else ()), *type(first).__mro__)
        named = (kind for kind in classes if kind.__qualname__ == enclosing_class(code))
        owner = variables.get("__class__") or next(named, None)
        if owner is None:
            raise RuntimeError("super(): this frame is not a method's")
        return super(owner, first)

    return super_

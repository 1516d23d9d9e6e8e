"""The answers to the engine's questions about frames and values. Each public method is a request."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable
from itertools import islice
from typing import Any

from ... import records as r
from ... import values
from ...protocol import HANDLE_NODES, Edit
from .evaluation import Evaluator, prepare_in
from .frames import FrameTable
from .threads import ThreadTable

_PRINTED = 4000
_MAX_VARIABLES = 1000


class VariableRequests:
    """`record_edit` makes what may change the program a part of its history."""

    def __init__(
        self,
        threads: ThreadTable,
        frames: FrameTable,
        evaluator: Evaluator,
        record_edit: Callable[[r.Focus, str, bool], Edit | None],
    ) -> None:
        self._threads, self._frames, self._evaluator = threads, frames, evaluator
        self._record_edit = record_edit
        self._handles: list[tuple[Any, str | None]] = []

    def forget(self) -> None:
        self._handles.clear()

    def _value(self, name: str, value: Any, expression: str | None, budget: int = 200) -> r.Value:
        size, _ = values.children(value, 0, 0)
        handle = 0
        if size:
            self._handles.append((value, expression))
            handle = len(self._handles) * HANDLE_NODES + self._threads.home
        text = self._evaluator.show(value, budget)
        return r.Value(name, text, type(value).__name__, handle, size, expression)

    def variables(self, focus: r.Focus, scope: str) -> list[r.Value]:
        shown = self._frames.selected(focus)
        if shown is None:
            return []
        found = dict(shown.frame.f_globals) if scope == "globals" else shown.variables()
        if scope == "args":
            names = inspect.getargs(shown.frame.f_code)
            found = {name: found[name] for name in (*names.args, names.varargs, names.varkw) if name in found}
        named = ((n, v) for n, v in found.items() if n.isidentifier() and not (n[:2] == "__" == n[-2:]))
        return [self._value(name, value, name) for name, value in islice(named, _MAX_VARIABLES)]

    def children(self, handle: int, first: int, count: int) -> list[r.Value]:
        if not 0 < handle // HANDLE_NODES <= len(self._handles):
            raise r.CommandError("that value belongs to an earlier stop")
        value, expression = self._handles[handle // HANDLE_NODES - 1]
        _, page = values.children(value, first, count)
        return [
            self._value(name, child, expression and part and expression + part) for name, part, child in page
        ]

    def evaluate(
        self, focus: r.Focus, text: str, remember: bool
    ) -> tuple[r.Value | None, str | None, Edit | None]:
        """The value or the error, and what the history must keep."""
        shown, node = self._frames.selected(focus), self._threads.node(focus.node)
        snippet = prepare_in(text, shown.frame if shown else None)
        edit = self._record_edit(focus, text, remember) if snippet.may_change else None
        name = text if snippet.is_expression else snippet.target
        try:
            value = self._evaluator.run(text, shown, node)
            if snippet.target and not prepare_in(snippet.target, None).may_change:
                value = self._evaluator.run(snippet.target, shown, node)
        except r.CommandError as error:
            return None, str(error), edit
        return self._value(name, value, f"({name})" if name else None, _PRINTED), None, edit

    def complete(self, focus: r.Focus, word: str) -> list[str]:
        shown = self._frames.selected(focus)
        space = vars(sys.modules["builtins"]) | dict(self._evaluator.offered)
        space |= {**shown.frame.f_globals, **shown.variables()} if shown else {}
        match = re.search(r"((?:\w+\.)*)\w*$", word)
        assert match is not None
        for name in match[1].split(".")[:-1]:
            owner = values.value_display.original(space.get(name))
            space = dict.fromkeys(dir(type(owner))) | dict(values.fields(owner))
        prefix = word[: match.end(1)]
        private = word[match.end(1) :].startswith("_")
        return [prefix + name for name in space if type(name) is str and (private or name[:1] != "_")]

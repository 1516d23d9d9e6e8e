"""The engine's values in the protocol's terms."""

from __future__ import annotations

import ast
import warnings

from ...debugger.records import Focus, Value
from .adapter import Adapter
from .framing import Json
from .references import Container

PAGED_FROM = 100
"""The editor is asked to fetch more children than this in pages."""


def describe_value(adapter: Adapter, value: Value, focus: Focus, nameable: bool) -> Json:
    """The fields that a variable and the result of an evaluation or assignment have in common."""
    container = Container(focus, value.handle, value.size, nameable=nameable)
    reference = adapter.containers.number(container) if value.handle else 0
    paging = {"indexedVariables": value.size} if value.size > PAGED_FROM else {}
    typed = {"type": value.type} if adapter.client.shows_types else {}
    return {"variablesReference": reference, **typed, **paging}


def describe_result(adapter: Adapter, value: Value, focus: Focus) -> Json:
    return {"result": value.value, **describe_value(adapter, value, focus, _is_path(value.name))}


def parse_python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _is_path(text: str) -> bool:
    """Whether an expression leads to the same object each time, so that a part of it can be assigned."""
    tree = parse_python(text)
    parts = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.UnaryOp)
    return tree is not None and all(isinstance(n, parts) for n in ast.walk(tree) if isinstance(n, ast.expr))

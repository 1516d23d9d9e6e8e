"""Requests that show and assign variables."""

from __future__ import annotations

from dataclasses import replace

from ....debugger.engine.breakpoints import check_expression
from ....debugger.records import CommandError, Focus
from ..adapter import Adapter
from ..framing import Json
from ..references import Container
from ..request import Request
from ..values import PAGED_FROM, describe_value
from .table import handles

MAX_CHILDREN = 1000
"""In one response. A last row opens into those that follow."""


@handles("scopes")
def scopes(adapter: Adapter, request: Request) -> Json:
    focus = adapter.frames[request.need("frameId", int)]
    local, shared = (adapter.containers.number(Container(focus, scope)) for scope in ("locals", "globals"))
    return {
        "scopes": [
            {"name": "Locals", "presentationHint": "locals", "variablesReference": local, "expensive": False},
            {"name": "Globals", "variablesReference": shared, "expensive": True},
        ]
    }


@handles("variables")
def variables(adapter: Adapter, request: Request) -> Json:
    queries = adapter.session.queries
    container = adapter.containers[request.need("variablesReference", int)]
    kind = "indexed" if container.size > PAGED_FROM else "named"
    if request.get("filter", kind) != kind:
        return {"variables": []}
    first, wanted = container.first + request.count("start"), request.count("count") or 1 << 53
    hidden: set[str] = set()
    if isinstance(container.source, int):
        values = queries.children(container.source, first, min(wanted, MAX_CHILDREN))
    else:
        values = queries.variables(container.focus, container.source)[first : first + wanted]
        hidden = _hidden_globals(adapter, container.focus) if container.source == "globals" else hidden
    rows = []
    for value in values:
        nameable = container.nameable and value.name not in hidden
        row = {"name": value.name, "value": value.value}
        if nameable and value.expression:
            row["evaluateName"] = container.expressions[value.name] = value.expression
        rows.append(row | describe_value(adapter, value, container.focus, nameable))
    if len(values) < wanted and (left := container.size - first - len(values)) > 0:
        rest = adapter.containers.number(replace(container, first=first + len(values)))
        rows.append({"name": "...", "value": f"{left:,} more", "variablesReference": rest})
    return {"variables": rows}


def _hidden_globals(adapter: Adapter, focus: Focus) -> set[str]:
    """The names that mean a local here: to assign one as a global would change the wrong variable."""
    queries = adapter.session.queries
    frames = queries.backtrace(focus, focus.frame, 1).frames
    if not frames or frames[0].function == "<module>":
        return set()
    return {value.name for value in queries.variables(focus)}


@handles("setVariable", shows_errors=True, supportsSetVariable=True)
def set_variable(adapter: Adapter, request: Request) -> Json:
    container = adapter.containers[request.need("variablesReference", int)]
    name = request.need("name", str)
    # An editor may assign a local that it has never listed.
    target = name if container.source == "locals" and name.isidentifier() else container.expressions.get(name)
    if target is None:
        raise CommandError(f"cannot assign to {name}: no expression leads to it from this frame")
    return _assign(adapter, request, target, container.focus)


@handles("setExpression", shows_errors=True, supportsSetExpression=True)
def set_expression(adapter: Adapter, request: Request) -> Json:
    target = request.need("expression", str)
    check_expression(target, "target")
    return _assign(adapter, request, target.strip(), adapter.frame_of(request))


def _assign(adapter: Adapter, request: Request, target: str, focus: Focus) -> Json:
    text = request.need("value", str)
    check_expression(text, "value")
    value = adapter.session.queries.evaluate(f"{target} = {text.strip()}", focus)
    body = {"value": value.value, **describe_value(adapter, value, focus, nameable=True)}
    adapter.client.respond(request, body)
    adapter.client.refresh("variables")  # other names may lead to the same object
    return body

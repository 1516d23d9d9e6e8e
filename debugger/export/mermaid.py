"""A Mermaid sequence diagram: a participant for each thread, in a box for its node."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..pids import node_of, parse_pid, titled
from ..records import Happening
from ..text import printable

HEADER = "sequenceDiagram\n    %% Written by stdb\n"

_MAX_CHARACTERS = 50_000
"""Mermaid draws no longer text, by default."""
_RESERVED = 200
_MAX_LABEL = 100
_UNSAFE = re.compile(r"[^\w .,'()\[\]=+*/!?…-]")

Party = tuple[int, str | None]
"""A node, and a thread of it or None."""


def sequence_diagram(happenings: Sequence[Happening]) -> tuple[str, int]:
    """Of the latest events that Mermaid can draw, and how many those are. Each message is one event."""
    steps = (step for event in happenings for step in event.steps or [event])
    functions = {step.thread: step.payload for step in steps if step.kind == "start"}
    declared: dict[Party, str] = {}
    rows: list[str] = []
    size = len(HEADER) + _RESERVED
    for event in reversed(happenings):
        row, parties = _row(event)
        new = {
            party: _participant(party, name, functions.get(party[1]))
            for party, name in parties.items()
            if party not in declared
        }
        boxes = "".join(_box(node, "") for node, _ in new)
        size += len(f"{row}{boxes}{''.join(new.values())}".encode("utf-16-le")) // 2  # as JavaScript counts
        if size > _MAX_CHARACTERS:
            break
        declared |= new
        rows.append(row)
    order = sorted(declared, key=lambda party: (party[0], parse_pid(party[1])[:0:-1] if party[1] else ()))
    if left_out := len(happenings) - len(rows):
        rows.append(f"    Note over {_identifier(order[0])}: {left_out:,} earlier events are left out\n")
    head = "".join(
        _box(node, "".join(declared[party] for party in order if party[0] == node))
        for node in sorted({node for node, _ in order})
    )
    return HEADER + head + "".join(reversed(rows)), len(happenings) - left_out


def _row(event: Happening) -> tuple[str, dict[Party, str | None]]:
    """The line of an event, and the name of each participant in it."""
    own: Party = event.node, event.thread
    other: Party = node_of(event.other) if event.other else event.peer or 0, event.other
    words = event.text.removeprefix(_title(own, event.name)).strip()
    if event.kind == "message":
        source, arrow, target, words = own, "-)", other, event.payload or "a message"
    elif event.kind == "start" and event.other:
        source, arrow, target, words = other, "->>", own, f"start {event.payload}"
    elif event.kind in ("resume", "cancel") and event.other:
        source, target = other, own
        arrow, words = ("-->>", "wake") if event.kind == "resume" else ("-x", "cancel")
    else:
        return f"    Note over {_identifier(own)}: {_text(words)}\n", {own: event.name}
    line = f"    {_identifier(source)}{arrow}{_identifier(target)}: {_text(words)}\n"
    return line, {own: event.name, other: event.other_name}


def _title(party: Party, name: str | None) -> str:
    node, thread = party
    return f"node {node}" if thread is None else titled(thread, name)


def _identifier(party: Party) -> str:
    node, thread = party
    return f"n{node}" if thread is None else "t" + "_".join(map(str, parse_pid(thread)))


def _participant(party: Party, name: str | None, function: str | None) -> str:
    return f"        participant {_identifier(party)} as {_text(_title(party, name or function))}\n"


def _box(node: int, participants: str) -> str:
    return f"    box transparent node {node}\n{participants}    end\n"


def _text(words: str) -> str:
    """Every character that could be syntax, markup or a formula is written as Mermaid's entity code."""
    words = printable(words).replace("\n", "\\n").replace("\t", "\\t")
    words = words if len(words) <= _MAX_LABEL else words[: _MAX_LABEL - 1] + "…"
    return _UNSAFE.sub(lambda match: f"#{ord(match[0])};", words)

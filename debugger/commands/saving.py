"""Commands that write the timeline to a file, for other tools."""

from __future__ import annotations

import os

from ..records import CommandError, Happening
from .context import Context
from .table import command, need


@command("save trace FILE", "Session", completes="path")
def save_trace(session: Context, text: str) -> None:
    """Write the timeline as Trace Event JSON, which Perfetto opens.

    It works after the program's exit too. It replaces only a file that it has written before.
    """
    from ..export.trace_events import HEADER, trace_json

    path = _destination(need(text, "save trace"), HEADER, "trace")
    events = _events(session, fold=False)
    _write(path, trace_json(events))
    session.say(f"Saved {len(events):,} events in {path}. Open it at https://ui.perfetto.dev.")


@command("save diagram FILE", "Session", completes="path")
def save_diagram(session: Context, text: str) -> None:
    """Write the timeline as a Mermaid sequence diagram.

    Of a long run it has the latest events, as many as Mermaid draws. Otherwise it is like `save trace`.
    """
    from ..export.mermaid import HEADER, sequence_diagram

    path = _destination(need(text, "save diagram"), HEADER, "diagram")
    events = _events(session, fold=True)
    diagram, count = sequence_diagram(events)
    _write(path, diagram)
    share = "" if count == len(events) else f"the last {count:,} of "
    session.say(f"Saved {share}{len(events):,} events in {path}.")


def _events(session: Context, fold: bool) -> tuple[Happening, ...]:
    if events := session.queries.timeline(fold=fold):
        return events
    raise CommandError("there is nothing to save: the program has started no thread or task")


def _destination(text: str, header: str, noun: str) -> str:
    path = os.path.expanduser(text.strip("\"'"))
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                if file.read(len(header)) not in ("", header):
                    raise CommandError(f"{path} exists, and is not a {noun} of stdb's: name another file")
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
    return path


def _write(path: str, text: str) -> None:
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None

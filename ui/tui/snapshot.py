"""All that the screen shows of one moment, and what has changed since the stop before."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ...debugger.records import Breakpoint, Exit, Focus, Frame, Happening, NodeInfo, Stop
from ...debugger.session import PROMPT
from ...debugger.source.texts import Source

Mark = Literal["pushed", "spilled", "woke", "new"]
NODE_LIMIT = 12
"""How many entries of each node's lists are fetched, until the user asks for more."""


@dataclass(frozen=True)
class Snapshot:
    main: Source | None = None
    """The program's own file, to show until it first stops."""
    moves: int = 0
    """How many times the program has stopped or ended."""
    prompt: str = PROMPT
    """What goes before the next line that is typed."""
    alive: bool = False
    stop: Stop | None = None
    exit: Exit | None = None
    focus: Focus = Focus()
    place: Frame | None = None
    """Where the selected frame stands."""
    depth: int = 0
    """How many frames the selected thread has."""
    nodes: tuple[NodeInfo, ...] = ()
    node_limit: int = NODE_LIMIT
    names: Mapping[str, str] = field(default_factory=dict)
    """Of the selected thread, and those that have lately written output; by pid."""
    went_back: bool = False
    marks: Mapping[str, Mark] = field(default_factory=dict)
    """What the last motion did, by pid or message id."""
    breakpoints: tuple[Breakpoint, ...] = ()
    answers: Mapping[str, object] = field(default_factory=dict)
    """What each pane in view asked for, by its name; or the `CommandError` that refused it."""


def with_pending(node: NodeInfo, stop: Stop | None) -> NodeInfo:
    """The message that a stop is about has left its node's queue, but to the user it still waits there."""
    queues = node.queues
    message = stop.message if stop and stop.reason == "message" and stop.node == node.index else None
    if message is None or message in queues.messages:
        return node
    queues = replace(queues, messages=(message, *queues.messages), message_count=queues.message_count + 1)
    return replace(node, queues=queues)


def marks_between(
    before: tuple[NodeInfo, ...], after: tuple[NodeInfo, ...], story: Iterable[Happening]
) -> dict[str, Mark]:
    """Compare two stops. The story tells of threads that came back to where they were, or were not listed."""
    stacked = {thread.pid for node in before for thread in node.stack.threads}
    spilled = {thread.pid: thread.state for node in before for thread in node.heap.threads}
    waiting = {message.id for node in before for message in node.queues.messages}
    partly_listed = {node.index for node in before if node.heap.hidden}
    last = {
        event.thread: event.kind for event in story if event.kind in ("start", "resume", "block", "queue")
    }
    marks: dict[str, Mark] = {}
    for node in after:
        for thread in node.stack.threads:
            if thread.state == "blocked":  # in place, as an OS thread does
                continue
            if last.get(thread.pid) == "resume" or spilled.get(thread.pid) == "blocked":
                marks[thread.pid] = "woke"
            elif thread.pid not in stacked:
                marks[thread.pid] = "pushed"
        for thread in node.heap.threads:
            if thread.state == "ready" and spilled.get(thread.pid) == "blocked":
                marks[thread.pid] = "woke"
            elif thread.state == "ready" and thread.pid not in {*last, *stacked, *spilled}:
                marks.update({} if node.index in partly_listed else {thread.pid: "new"})
            elif (
                thread.pid in last
                or thread.pid in stacked
                or (thread.pid not in spilled and node.index not in partly_listed)
            ):
                marks[thread.pid] = "spilled"
        marks.update({message.id: "new" for message in node.queues.messages if message.id not in waiting})
    return marks

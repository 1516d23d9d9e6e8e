"""The timeline's entries in words."""

from __future__ import annotations

from functools import partial
from itertools import islice

from .records import Frame, Happening, MessageInfo, Origin
from .timeline import Ancestry, Entry, Timeline, format_pid

STORY_LENGTH = 12
_STORY_KINDS = ("block", "queue", "resume", "send", "drop", "fail", "lost", "cancel", "slow")


class TimelineReader:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._told = 0

    def latest(self, limit: int) -> list[Happening]:
        entries = islice(reversed(self._timeline.entries.copy()), limit)
        return [self._happening(Entry._make(fields)) for fields in entries][::-1]

    def story(self) -> tuple[tuple[Happening, ...], int]:
        """What is worth telling since it was last asked, and how many events came before that."""
        told, self._told = self._told, self._timeline.epoch
        news: list[Entry] = []
        untold = 0
        for entry in map(Entry._make, reversed(self._timeline.entries.copy())):  # other OS threads write
            if entry.number <= told:
                break
            if len(news) == STORY_LENGTH:
                untold = entry.number - told
                break
            if entry.kind in _STORY_KINDS:
                news.append(entry)
        return tuple(map(self._happening, reversed(news))), untold

    def _title(self, node: int, thread_id: int) -> str:
        name = self._timeline.names.get((node, thread_id))
        return format_pid(node, thread_id) + ("" if name is None else f" {name}")

    def _happening(self, entry: Entry) -> Happening:
        kind, node, place = entry.kind, entry.node, entry.place
        detail, cause = (
            part() if isinstance(part, partial) else part for part in (entry.detail, entry.cause)
        )
        if type(detail) is tuple:
            detail = " ".join(map(str, detail))
        message = next((part for part in (detail, cause) if isinstance(part, MessageInfo)), None)
        other = other_title = None
        if message is not None and kind != "send":
            other = other_title = message.sender
        elif isinstance(cause, tuple):
            other_node, other_id, *_ = cause
            if other_id is not None:
                other, other_title = format_pid(other_node, other_id), self._title(other_node, other_id)
        peer = None if message is None else message.dest if kind == "send" else message.source
        thread = None if entry.thread_id is None else format_pid(node, entry.thread_id)
        who = f"node {node}" if entry.thread_id is None else self._title(node, entry.thread_id)
        frame = place and Frame(*place)
        if frame and kind != "start":
            who += f" in {frame.function}"
        match kind:
            case "start":
                text = f"{who} started {detail}" + (f", for {other_title}" if other else "")
            case "end":
                text = f"{who} {detail or 'ended'}"
            case "fail":
                text = f"{who} failed with {detail}"
            case "resume":
                text = f"{who} {detail}" + (f" {other_title}" if other else "")
            case "send" if message is not None:
                text = f"{who} sent node {peer} {message.text}"
            case "take" if message is not None:
                text = f"{who} takes {message.text} from {other or f'node {peer}'}"
            case "lost":
                text, peer = f"{who} learnt that node {detail} is lost", detail
            case _:
                text = f"{who} {detail}"
        return Happening(
            entry.number,
            entry.time,
            kind,
            node,
            thread,
            text,
            frame,
            other,
            peer,
            message.id if message else None,
        )


def origins(pid: str, ancestry: Ancestry | None) -> tuple[Origin, ...]:
    """Who started a thread, who started that one, and so on."""
    found = []
    while ancestry is not None:
        node, creator_id, place, ancestry, _ = ancestry
        creator = None if creator_id is None else format_pid(node, creator_id)
        found.append(Origin(pid, creator, place and Frame(*place)))
        pid = creator or ""
    return tuple(found)

"""Choosing among events, and folding the steps of a message into one."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from .pids import THREAD_WORD, pid_or_name, titled
from .records import CommandError, Happening

_LONGEST_FLIGHT = 2000
"""How many events before a message's arrival its sending is looked for."""
_TERM = re.compile(rf"\s*(thread|node)\s+({THREAD_WORD})(?=\s|$)")


@dataclass(frozen=True)
class EventFilter:
    """An event passes if it meets every term."""

    thread: str | None = None
    """A printed pid, or a name."""
    node: int | None = None
    text: str = ""
    """In lower case, it ignores case."""

    @classmethod
    def parse(cls, words: str) -> EventFilter:
        """`[thread THREAD] [node N] [TEXT]`. Text in quotes may begin with any word."""
        chosen = cls()
        while match := _TERM.match(words):
            term, value, words = match[1], match[2], words[match.end() :]
            if term == "thread":
                chosen = replace(chosen, thread=pid_or_name(value))
            elif re.fullmatch(r"[0-9]{1,9}", value):
                chosen = replace(chosen, node=int(value))
            else:
                raise CommandError(f'a node is a number, not {value!r}: to look for text, put it in "quotes"')
        words = words.strip()
        return replace(chosen, text=words[1:-1] if re.fullmatch(r'".*"', words) else words)

    def passes(self, event: Happening) -> bool:
        if self.thread not in (None, event.thread, event.name, event.other, event.other_name):
            return False
        if self.node not in (None, event.node, event.peer if event.kind == "message" else None):
            return False
        texts = (each.text for each in (event, *event.steps))
        return any(self.text in (text.lower() if self.text.islower() else text) for text in texts)


def folded(events: Iterable[Happening]) -> Iterator[Happening]:
    """Both are newest first. A message stands at its last step, for that is when it has its effect."""
    rows: deque[list[Happening]] = deque()
    unsent: dict[str | None, list[Happening]] = {}
    for event in events:
        # Of the threads that one message wakes, all but the first have rows of their own.
        if event.message in unsent and event.kind in ("send", "take"):
            unsent[event.message].insert(0, event)
        else:
            rows.append([event])
            if event.message is not None:
                unsent[event.message] = rows[-1]
        if event.kind == "send":
            unsent.pop(event.message, None)
        while rows and (unsent.get(rows[0][0].message) is not rows[0] or len(rows) > _LONGEST_FLIGHT):
            if unsent.get(rows[0][0].message) is rows[0]:
                del unsent[rows[0][0].message]
            yield _as_one(rows.popleft())
    yield from map(_as_one, rows)


def _as_one(steps: list[Happening]) -> Happening:
    first, last = steps[0], steps[-1]
    if first.kind not in ("send", "take"):
        return first
    own, other = (first.node, first.thread, first.name), (first.peer, first.other, first.other_name)
    (source, sender, name), (dest, receiver, other_name) = (
        (own, other) if first.kind == "send" else (other, (first.node, None, None))
    )
    if last.kind in ("start", "resume"):
        receiver, other_name = last.thread, last.name
    assert source is not None
    tail = titled(sender, name) if sender else f"node {source}"
    head = titled(receiver, other_name) if receiver else f"node {dest}"
    fate = {"send": ", not yet taken", "drop": ", dropped"}.get(last.kind, "")
    text = f"{first.payload}  {tail} → {head}{fate}"
    return Happening(
        last.index, last.time, "message", source, sender, text, first.place or last.place, receiver, dest,
        first.message, last.elapsed, name, other_name, first.payload, tuple(steps),
    )  # fmt: skip

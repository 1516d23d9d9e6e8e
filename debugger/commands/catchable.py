"""The events that `catch` takes, in the words of each runtime."""

from __future__ import annotations

from typing import NamedTuple


class Catchable(NamedTuple):
    """When it happens in our own runtime, in asyncio and among OS threads. Empty means never."""

    ours: str
    tasks: str
    os_threads: str
    offers: str
    """The names that a condition can use."""

    @property
    def summary(self) -> str:
        return f"{'; '.join(self.cases)}. It offers {self.offers}."

    @property
    def cases(self) -> list[str]:
        whens = {"stackthreads": self.ours, "asyncio": self.tasks, "OS threads": self.os_threads}
        if len(set(whens.values())) == 1:
            return [self.ours]
        return [f"{runtime}: {when}" for runtime, when in whens.items() if when]


_REPLIES = "`set_result`, `put`, `set`, `notify` or `release`"
_BUSY = "a lock or semaphore is busy"
_RAISED = "an exception is raised"
CATCHABLE = {
    "future": Catchable(
        "a thread is created", "a task is created", "one is started, or a job is submitted",
        "`child`, `function`, `args`",
    ),
    "touch": Catchable(
        "a future or channel is touched", "a task, future, queue or event is awaited",
        "`join`, `result`, `get` or `wait`", "`source`, `ready`",
    ),
    "reply": Catchable(
        "a channel is replied to", _REPLIES, _REPLIES,
        "`channel`, `value`",
    ),
    "message": Catchable(
        "a node takes a message from another", "the loop takes I/O, or a call from another OS thread", "",
        "`kind`, `source`, `sender`",
    ),
    "queue": Catchable(
        "an exclusive call finds its object busy", _BUSY, _BUSY,
        "`target`, `method`, `holder`",
    ),
    "block": Catchable("a thread spills to the heap", "a task is suspended", "one blocks", "`wait`"),
    "resume": Catchable("a thread comes back from the heap", "a task wakes", "one wakes", "`wait`, `cause`"),
    "send": Catchable("a message is sent to a mailbox", "", "", "`to`, `value`"),
    "receive": Catchable("a thread calls `receive`", "", "", "`mailbox`"),
    "throw": Catchable(_RAISED, _RAISED, _RAISED, "`exception`"),
}  # fmt: skip


def event_list() -> list[str]:
    """Lines that read well both as they are and as Markdown."""
    return [
        line
        for name, event in CATCHABLE.items()
        for line in (f"- `{name}`, with {event.offers}", *(f"  - {case}" for case in event.cases))
    ]

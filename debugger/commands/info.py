"""Commands that report on nodes, threads and their waits."""

from __future__ import annotations

from dataclasses import replace

from ..records import NodeInfo, Variables
from ..timeline_filters import EventFilter
from .context import Context
from .stack import MAX_THREADS
from .table import command, need, no_argument, number, split_word


@command("why [THREAD]", "Looking", completes="pid")
def why(session: Context, text: str) -> None:
    """Explain a thread's wait as a chain of who waits for whom, with any cycle marked.

    It names the holder of a lock or an object, the last to use a channel, queue or event, the members of
    a task group, the peer of a socket, an executor's job, the timeout, and who cancelled a task.
    """
    session.emit(session.queries.why(text or None))


def _nodes(session: Context, text: str) -> tuple[NodeInfo, ...]:
    if text == "all":
        return session.queries.nodes(limit=40).nodes
    return (session.queries.node(number(text, "a node", default=session.engine.focus.node)),)


@command("info stack [N | all]", "Looking", "info s")
def info_stack(session: Context, text: str) -> None:
    """Show a node's stack, top thread first: in asyncio the running task, and for an OS thread its frames."""
    for info in _nodes(session, text):
        session.emit(info.stack)


@command("info heap [N | all]", "Looking")
def info_heap(session: Context, text: str) -> None:
    """Show a node's spilled threads or suspended tasks, oldest first, and what each waits for."""
    for info in _nodes(session, text):
        session.emit(info.heap)


@command("info queues [N | all]", "Looking")
def info_queues(session: Context, text: str) -> None:
    """Show a node's incoming messages, held objects and locks, ready threads, timers and mailboxes.

    For an event loop, also its callbacks and the sockets that it awaits; and for any node, the jobs that it
    has given to an executor and that have not begun.
    """
    for info in _nodes(session, text):
        queues = info.queues
        if text == "all":  # each OS thread that waits for a lock has it among its queues
            queues = replace(queues, objects=tuple(o for o in queues.objects if o.node == info.index))
        session.emit(queues)


@command("info threads [N]", "Looking", "info t")
def info_threads(session: Context, text: str) -> None:
    """List all threads, tasks and OS threads, grouped by place and wait, with N of each group."""
    session.emit(
        session.queries.threads(each=min(number(text, "the count", default=3, least=1), MAX_THREADS))
    )


@command("info nodes", "Looking")
def info_nodes(session: Context, text: str) -> None:
    """List the nodes, and how much each holds. An OS thread, with any event loop in it, is a node."""
    no_argument(text, "info nodes")
    session.emit(session.queries.nodes(limit=1))


@command("info objects", "Looking")
def info_objects(session: Context, text: str) -> None:
    """List the concurrent objects, and the locks, queues and events in use, with holders and waiters."""
    no_argument(text, "info objects")
    session.emit(session.queries.objects())


@command("info locals", "Looking")
def info_locals(session: Context, text: str) -> None:
    """Show the variables of the selected frame."""
    no_argument(text, "info locals")
    session.emit(Variables(session.queries.variables()))


@command("info args", "Looking")
def info_args(session: Context, text: str) -> None:
    """Show the arguments of the selected frame."""
    no_argument(text, "info args")
    session.emit(Variables(session.queries.variables(scope="args")))


@command("info pid [THREAD | EXPR]", "Looking", completes="pid")
def info_pid(session: Context, text: str) -> None:
    """Show a pid's fields, whether it is alive, dead or stale, and for stackthreads its Erlang bytes."""
    session.emit(session.queries.pid(need(text or session.engine.focus.thread or "", "info pid")))


@command("info timeline [N | all] [steps] [thread THREAD] [node N] [TEXT]", "Looking")
def info_timeline(session: Context, text: str) -> None:
    """Show the last N events (20 by default), with their times and the numbers that `goto` takes.

    A time is in seconds since the program began, less those for which it was stopped. A message between
    nodes is one row, where it was taken; with `steps`, its sending, its taking and what it starts or wakes
    are a row each. `thread`, `node` and TEXT keep only the events that involve that thread or node, or
    hold that text. Text in lower case ignores case, and text that looks like another argument goes in
    "quotes". The latest 50,000 events of each process are kept, also after the program's exit.
    """
    word, rest = split_word(text)
    limit: int | None = 20
    if word == "all" or word.lstrip("-").isdecimal():
        limit, text = None if word == "all" else number(word, "the count", least=1), rest
    word, rest = split_word(text)
    only = EventFilter.parse(rest if word == "steps" else text)
    events = session.queries.timeline(limit, only, fold=word != "steps")
    for event in events:
        session.emit(replace(event, text=f"#{event.index} {event.elapsed:.3f} s  {event.text}"))
    if not events:
        session.say("No events." if only == EventFilter() else "No event matches.")

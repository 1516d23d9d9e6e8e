"""Commands that report on nodes, threads and their waits."""

from __future__ import annotations

from dataclasses import replace

from ..records import NodeInfo, Variables
from .context import Context
from .stack import MAX_THREADS
from .table import command, need, no_argument, number


@command("why [PID]", "Looking", completes="pid")
def why(session: Context, text: str) -> None:
    """Explain a thread's wait as a chain of who waits for whom, with any cycle marked.

    For a channel it tells who last took from it and who last replied to it.
    """
    session.emit(session.queries.why(text or None))


def _nodes(session: Context, text: str) -> tuple[NodeInfo, ...]:
    if text == "all":
        return session.queries.nodes(limit=40).nodes
    return (session.queries.node(number(text, "a node", default=session.engine.focus.node)),)


@command("info stack [N | all]", "Looking", "info s")
def info_stack(session: Context, text: str) -> None:
    """Show a node's shared stack, top thread first."""
    for info in _nodes(session, text):
        session.emit(info.stack)


@command("info heap [N | all]", "Looking")
def info_heap(session: Context, text: str) -> None:
    """Show a node's spilled threads, oldest first, and what each waits for."""
    for info in _nodes(session, text):
        session.emit(info.heap)


@command("info queues [N | all]", "Looking")
def info_queues(session: Context, text: str) -> None:
    """Show a node's incoming messages, held objects, ready threads, timers and mailboxes."""
    for info in _nodes(session, text):
        session.emit(info.queues)


@command("info threads [N]", "Looking", "info t")
def info_threads(session: Context, text: str) -> None:
    """List the threads of every node, grouped by place and wait, with N of each group."""
    session.emit(
        session.queries.threads(each=min(number(text, "the count", default=3, least=1), MAX_THREADS))
    )


@command("info nodes", "Looking")
def info_nodes(session: Context, text: str) -> None:
    """List the nodes, and how much each holds."""
    no_argument(text, "info nodes")
    session.emit(session.queries.nodes(limit=1))


@command("info objects", "Looking")
def info_objects(session: Context, text: str) -> None:
    """List the concurrent objects, with their fields, holders and queues."""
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


@command("info pid [PID | EXPR]", "Looking", completes="pid")
def info_pid(session: Context, text: str) -> None:
    """Show a pid's fields, its bytes in Erlang's format, and whether it is alive, dead or stale."""
    session.emit(session.queries.pid(need(text or session.engine.focus.thread or "", "info pid")))


@command("info timeline [N]", "Looking")
def info_timeline(session: Context, text: str) -> None:
    """Show the last N events, with the numbers that `goto` takes."""
    for happening in session.queries.timeline(number(text, "the count", default=20, least=1)):
        session.emit(replace(happening, text=f"#{happening.index} {happening.text}"))

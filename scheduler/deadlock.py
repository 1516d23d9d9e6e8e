"""The text of `Deadlock`, and of Ctrl-C: who waits for whom, and at which lines."""

from __future__ import annotations

import os
from heapq import nsmallest

from . import view
from .kernel.node import Node
from .pid import Pid
from .transports.base import BaseTransport, transport_of

_SHOWN = 30
Entry = tuple[str, tuple[Pid, ...]]


def explain(transport: BaseTransport, main: Pid) -> str:
    """Follow the waits from `main`, and then name the other blocked threads."""
    chain: dict[Pid, Entry] = {}
    wanted = [main]
    while wanted and len(chain) < _SHOWN:
        found = {pid: entry for part in transport.each(_describe, wanted) for pid, entry in part.items()}
        chain.update(found)
        wanted = [pid for _, pids in found.values() for pid in pids if pid not in chain][:_SHOWN]
    lines = ["main can never go on:", *(f"  {text}" for text, _ in chain.values())]
    samples = transport.each(_sample)
    others = [text for _, part in samples for pid, (text, _) in part.items() if pid not in chain][:_SHOWN]
    if others:
        lines += ["Also blocked:", *(f"  {text}" for text in others)]
    if hidden := sum(count for count, _ in samples) - len(chain) - len(others):
        lines.append(f"  and {hidden} more")
    return "\n".join(lines)


def keep_waits(node: Node) -> None:
    """At Ctrl-C, before the node's threads are killed."""
    count, entries = _sample(node)
    lines = [f"  {text}" for text, _ in entries.values()][:_SHOWN]
    more = [f"  and {count - len(lines)} more on node {node.index}"] * (count > len(lines))
    stacked = [f"  {_who(each)} is on the stack" for each in node.stack() if view.state(each) != "ended"]
    transport_of(node).waits_at_interrupt[node.index] = lines + more + stacked


def explain_interrupt(transport: BaseTransport) -> str:
    lines = [line for part in transport.each(_kept_waits) for line in part]
    return "\n".join(["Who waited for whom:", *lines]) if lines else "No thread was waiting."


def _kept_waits(node: Node) -> list[str]:
    return transport_of(node).waits_at_interrupt.get(node.index, [])


def _who(thread: view.Thread) -> str:
    words = f"{thread.pid} {name}" if (name := view.name(thread)) else str(thread.pid)
    for frame in view.frames(thread)[:1]:
        code = frame.f_code
        words += f" in {code.co_qualname} at {os.path.basename(code.co_filename)}:{frame.f_lineno}"
    return words


def _describe(node: Node, pids: list[Pid]) -> dict[Pid, Entry]:
    entries = {}
    for pid in pids:
        thread = view.find(node, pid)
        if thread is not None and (wait := view.wait_of(thread)) is not None:
            entries[pid] = f"{_who(thread)} waits for {view.describe(wait)}", view.depends_on(wait)
    return entries


def _sample(node: Node) -> tuple[int, dict[Pid, Entry]]:
    oldest = [node.spilled[thread_id].pid for thread_id in nsmallest(2 * _SHOWN, node.spilled)]
    return len(view.heap(node)), _describe(node, oldest)

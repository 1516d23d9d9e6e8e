"""The life of a run whose nodes are OS processes: what a node does next, and how the run ends.

Node 0 leads. It polls for quiescence, calls `each` function on the others, and decides an abort.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from math import inf
from typing import Any, NoReturn, TypeVar

from greenlet import getcurrent, greenlet

from ...kernel import tracepoints
from ...kernel.current import entered
from ...kernel.node import Node
from ...kernel.recursion import in_one_chunk
from ...kernel.thread import Thread
from ...pid import Pid
from ...remote import codec
from ...remote.failures import portable
from ...remote.message import Message
from ...remote.refcounts import references_of
from ..base import TURN
from ..ending import dispose, kill_for
from .link import PeerLink
from .packets import PacketTransport
from .quiescence import Counts, QuiescenceDetector, count

T = TypeVar("T")

GRACE = 2.0
"""Seconds that an aborted run waits for a node's cleanup before it gives that node up."""
_LOOK_EVERY = 0.002
"""Seconds between a busy node's looks for messages, as nearly as counting operations can make it."""
_SHORTEST_TURN = 8


class RealTransport(PacketTransport):
    def __init__(self, count: int, hosts: list[str] | None = None) -> None:
        super().__init__(count, hosts)
        self.leaving = False  # the node is to run nothing more
        self.watched: set[int] = set()  # nodes that a debugger may be holding, so never given up
        self._turn = _SHORTEST_TURN
        self._looked_at = 0.0  # timers count as due by this time, so that they cannot starve a thread
        self._main_failed: bool | None = None  # None while main runs
        self._give_up_at = inf
        # On node 0
        self._quiescence = QuiescenceDetector()
        self._counted_changes = 0
        self._answers: dict[int, Any] = {}
        # On the others
        self._asked: int | None = None  # the number of the request for counts still to answer
        self._still = False  # between a call of `each` and the next request for counts, nothing runs

    # What a node does next

    def next(self, node: Node) -> Message | Thread | None:
        while True:
            if self.orders or self.interrupted or self.leaving:
                self._obey(node)
            if not self._still:
                if self.arrivals:
                    if not node.level.height:
                        node.fuel = self._turn
                    return self.arrivals.popleft()
                if node.timers.live and (due := node.timers.first_due(self._looked_at)) is not None:
                    return due
                if node.level.height or node.ready:
                    return None
            now = self.now()
            until = inf if self._still else self._idle(node, now)
            if until is None:
                return None
            self.return_references()
            self.wait(until - now, with_asyncio=not self._still)
            self._looked_at = self.now()

    def interrupt(self, node: Node) -> Message | Thread | None:
        took = max(self.now() - self._looked_at, 1e-6)
        self._turn = max(_SHORTEST_TURN, min(TURN, 2 * self._turn, int(self._turn * _LOOK_EVERY / took)))
        return self.poll(node)

    def poll(self, node: Node) -> Message | Thread | None:
        node.fuel = self._turn
        self.return_references()
        if not self.arrivals:  # what is left unread holds a flooding sender back
            self.move()
        if self.asyncio_loop is not None:
            self.asyncio_loop.wait(0)
        self._looked_at = self.now()
        if self._looked_at > self._give_up_at and self.index == 0 and 0 not in self.watched:
            self.leaving = True
        return self.next(node)

    def _idle(self, node: Node, now: float) -> float | None:
        """When an idle node must look again, or None if the whole cluster is quiet."""
        timers = node.timers
        deadline = timers.earliest() if timers.live else inf
        patience = self.daemons_until if timers.live == timers.daemons else self.others_until
        if deadline < inf and deadline <= max(patience, now):
            return deadline
        if self.asyncio_loop is not None and self.asyncio_loop.waiting:
            patience = self.others_until if self.asyncio_loop.pending(daemons=False) else self.daemons_until
            if now < patience:
                return min(deadline, patience)
        if self.index == 0:
            due = self._poll_counts(node, now)
            return None if due is None else min(due, deadline)
        if self._asked is not None:
            self.order(0, "counts", self._asked, count(self.links))
            self._asked = None
        return deadline

    def _poll_counts(self, node: Node, now: float) -> float | None:
        quiescence = self._quiescence
        if not self.links:
            return None
        if self._counted_changes != self.changes:
            self._counted_changes = self.changes
            quiescence.reset()
        if quiescence.is_complete(self.links):
            if self.failure is not None or quiescence.balances(self.links, self.creations):
                return None
            quiescence.postpone(now)
        if now >= quiescence.due:
            quiescence.begin()
            self.order_all("count", quiescence.number, None if self.ending else self._main_failed)
        elif now >= self._give_up_at:
            self._give_up_on(node, self.links.keys() - quiescence.answers.keys())
            return now
        return min(quiescence.due, self._give_up_at)

    def main_ended(self, node: Node, failed: bool) -> None:
        super().main_ended(node, failed)
        self._main_failed = failed
        self._quiescence.reset()

    def inbox(self, node: Node) -> Collection[Message]:
        if self.index not in self.watched and not self.moving:
            self.watched.add(self.index)
            self.order(0, "watched")
        return super().inbox(node)

    # Orders

    def _obey(self, node: Node) -> None:
        while self.orders and not self.leaving:
            link, (name, *args) = self.orders.popleft()
            getattr(self, f"_on_{name}")(node, link, *args)
        self.leave_if_lost()
        if self.interrupted:
            self.heed_interrupt(node)

    def _on_release(self, node: Node, link: PeerLink, addresses: list[Any]) -> None:
        references_of(node).unpin(addresses)

    def _on_count(self, node: Node, link: PeerLink, number: int, main_failed: bool | None) -> None:
        self._asked, self._still = number, False
        if main_failed is not None and not self.ending:
            self.main_ended(node, main_failed)

    def _on_counts(self, node: Node, link: PeerLink, number: int, counts: Counts) -> None:
        self._quiescence.note(link.peer, number, counts)

    def _on_call(self, node: Node, link: PeerLink, body: Any) -> None:
        self._still = True
        function, args = self._unpack(node, link, body)
        self.order(0, "answer", self._pack(node, function(node, *args)))

    def _on_answer(self, node: Node, link: PeerLink, body: Any) -> None:
        self._answers[link.peer] = self._unpack(node, link, body)

    def _on_failed(self, node: Node, link: PeerLink, body: Any) -> None:
        self.abort(node, *self._unpack(node, link, body))

    def _on_abort(self, node: Node, link: PeerLink, is_interrupt: bool) -> None:
        self._fail(node, KeyboardInterrupt() if is_interrupt else RuntimeError("node 0 has the error"), None)

    def _on_watched(self, node: Node, link: PeerLink) -> None:
        self.watched.add(link.peer)

    def _pack(self, node: Node, value: Any) -> Any:
        body, references = codec.encode(value)
        for reference in references:
            references_of(node).pin(reference)
        return body

    def _unpack(self, node: Node, link: PeerLink, body: Any) -> Any:
        references_of(node).sender = link.peer, link.creation
        return codec.decode(body)

    # Aborting

    def abort(self, node: Node, error: BaseException, pid: Pid | None) -> None:
        if self.failure is not None:
            self.fail_again(node, error, pid)
        elif self.index == 0:
            self.failure = error, pid
            if tracepoints.fatal is not None:
                tracepoints.fatal(node, error, pid)
            self.order_all("abort", isinstance(error, KeyboardInterrupt))
            self._fail(node, error, pid)
        else:
            # The threads stay as they are until node 0 has reported `Fatal`.
            self.order(0, "failed", self._pack(node, (portable(error, pid), pid)))
            self._obey(node)
            while not self.failure:
                self.wait(inf)
                self._obey(node)

    def crash(self, node: Node, error: BaseException) -> NoReturn:
        if self.index != 0:
            self.order(0, "failed", self._pack(node, (portable(error, None), None)))
        super().crash(node, error)

    def _fail(self, node: Node, error: BaseException, pid: Pid | None) -> None:
        self.failure = error, pid
        self.arrivals.clear()
        self._quiescence.reset()
        self._give_up_at = self.now() + GRACE
        kill_for(node, error)

    def _give_up_on(self, node: Node, silent: Collection[int]) -> None:
        for index in silent:
            if index not in self.watched:
                self.stop(node, index)
        self._give_up_at = self.now() + GRACE

    # Running

    def open_node(self, first_id: int | None = None) -> Node:
        node = self.create_node(self.index, first_id)
        if tracepoints.opened is not None:
            tracepoints.opened(node)
        return node

    def settle(self) -> None:
        """On other nodes than 0, this returns only when the node is `leaving`."""
        if self.leaving:
            return
        self._quiescence.reset()
        self._hub = getcurrent()
        # A greenlet of its own can be left for good, and hides any exception that the caller is handling.
        with entered(self.nodes[self.index]) as node:
            # Compiled, `serve` has no frame, and a listener or signal handler is to find one beneath it.
            node.greenlet = greenlet(lambda: in_one_chunk(node.serve))
            node.greenlet.switch()

    def leave_if_lost(self) -> None:
        if self.leaving and getcurrent() is not self._hub:
            self._leave()

    def _leave(self) -> NoReturn:
        node = self.nodes[self.index]
        node.greenlet = getcurrent()
        self._hub.switch()
        raise AssertionError("a node that has left was resumed")

    def each(self, function: Callable[..., T], *args: Any) -> list[T]:
        with entered(self.nodes[self.index]) as node:
            self._answers = answers = {0: function(node, *args)}
            asked = list(self.links.values())
            for link in asked:
                self.put(link, ("call", self._pack(node, (function, args))))
            if self.failure is not None:
                self._give_up_at = self.now() + GRACE
            while True:
                leaving, self.leaving = self.leaving, False
                self._obey(node)
                self.leaving = leaving
                silent = [k.peer for k in asked if k.peer not in answers and self.links.get(k.peer) is k]
                if not silent:
                    return [answers[index] for index in sorted(answers)]
                if self.now() >= self._give_up_at:
                    self._give_up_on(node, silent)
                else:
                    self.wait(self._give_up_at - self.now())

    def wait_for_others(self, remaining: Callable[[], Collection[int]]) -> None:
        """Wait until no node remains, or for `GRACE` if none of them may be held."""
        until = self.now() + GRACE
        while nodes := remaining():
            if self.now() < until:
                self.wait(until - self.now())
            elif self.watched.intersection(nodes):
                self.wait(inf)
            else:
                return

    def free_node(self) -> None:
        node = self.nodes.pop(self.index, None)
        if node is not None:
            dispose(node)
        if self.asyncio_loop is not None:
            self.asyncio_loop.close()

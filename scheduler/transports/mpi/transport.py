"""The `mpi` transport: each node is an MPI rank."""

from __future__ import annotations

import os
import time
import traceback
from contextlib import ExitStack
from typing import NoReturn

from ...kernel.node import Node
from ...kernel.recursion import raised_recursion_limit
from ...remote import codec
from ..interrupts import catching_interrupts
from ..real.link import Packet, PeerLink
from ..real.output import all_objects, flush_every_file, open_files, ordered_output
from ..real.transport import RealTransport
from .ranks import Ranks, abort_job, join_job, nap


def create_mpi(count: int) -> MpiTransport:
    """One node, which is `run`'s default, means a node for every rank. Only rank 0 returns."""
    ranks = join_job()
    if ranks.rank != 0:
        _serve(ranks)
    if count > ranks.size:
        raise ValueError(
            f"{count} nodes need {count} MPI ranks, and this job has {ranks.size}: "
            f"start it with `mpiexec -n {count} python PROGRAM`"
        )
    return MpiTransport(ranks, ranks.size if count == 1 else count)


def _serve(ranks: Ranks) -> NoReturn:
    while True:
        try:
            ranks.wait_until(lambda: ranks.signals)
            name, *args = ranks.signals.popleft()
            if name == "exit":
                ranks.finish()
                raise SystemExit(0)
            if name == "open":
                ranks.tag, count = args
                MpiTransport(ranks, count).serve()
        except KeyboardInterrupt:
            pass  # rank 0 has it too, and says when to exit
        except Exception:
            traceback.print_exc()
            abort_job(f"the runtime failed on rank {ranks.rank}")


class MpiTransport(RealTransport):
    name = "mpi"
    spin = 0.001

    def __init__(self, ranks: Ranks, count: int) -> None:
        super().__init__(count, ranks.hosts[:count])
        self.index = ranks.rank
        self.ctrl_c_is_sigterm = ranks.is_open_mpi
        if ranks.hosts.count(ranks.hosts[ranks.rank]) <= (os.cpu_count() or 1):
            self.looks = 64  # no rank waits for this core, and the system call slows a round trip by 4%
        self._ranks = ranks
        self._cleanup = ExitStack()
        self._backlog: set[PeerLink] = set()
        self._stirred = False
        self._to_stop: list[int] = []
        for peer in range(count):
            if peer != self.index:
                self.join(PeerLink(peer, 1, ranks.writer(peer)))

    # Starting and closing

    def open(self) -> Node:
        self._cleanup.enter_context(ordered_output(open_files(all_objects())))
        self._ranks.begin_run(self.count)
        self._ranks.receiver = self.receive
        return self.open_node()

    def close(self) -> None:
        ranks = self._ranks
        with self._cleanup:
            ranks.receiver = None
            self._backlog.clear()
            self.free_node()
            for rank in range(1, self.count):
                ranks.signal(rank, "close")
            self.wait_for_others(lambda: ranks.serving - self.down)

    def serve(self) -> None:
        ranks = self._ranks
        output = ordered_output(open_files(all_objects()))  # first: main starts once all have joined
        ranks.receiver = self.receive
        ranks.signal(0, "joined")
        try:
            with output, raised_recursion_limit(), catching_interrupts(self):
                self.open_node()
                self.settle()
                self.free_node()
                while self._backlog and not ranks.signals:  # the others must hear that this node is lost
                    self.wait(1)
        finally:
            ranks.receiver = None
            codec.forget()
            flush_every_file()  # the rank lives on, and rank 0 may now read what it wrote
            ranks.signal(0, "left")

    # Moving bytes

    def _move(self) -> bool:
        news = self._ranks.move()
        if self._backlog:
            for link in list(self._backlog):
                link.push()
                if not link.unsent:
                    self._backlog.remove(link)
        while self._to_stop:
            self._stop(self._to_stop.pop())
            news = True
        if self._ranks.signals:
            self.leaving = True
        if self._stirred:
            self._stirred, news = False, True
        return news

    def _sleep(self, seconds: float, with_asyncio: bool) -> None:
        start, waited = time.monotonic(), 0.0
        while True:
            pause = min(nap(waited + self.spin), seconds - waited)
            if with_asyncio and self.asyncio_loop is not None:
                self.asyncio_loop.wait(pause)
            else:
                time.sleep(pause)
            waited = time.monotonic() - start
            if waited >= seconds or self.move():
                return

    def _backlogged(self, link: PeerLink) -> None:
        self._backlog.add(link)

    def stir(self) -> None:
        self._stirred = True

    def timer_set(self, node: Node) -> None:
        self.stir()

    # Lost nodes

    def stop(self, node: Node, index: int) -> None:
        self._to_stop.append(index)
        if not self.moving:
            self.move()
        self.stir()

    def restart(self, node: Node, index: int) -> None:
        raise RuntimeError(
            "the mpi transport cannot restart a node, since MPI cannot start a rank again: "
            'use transport="process" or "sim"'
        )

    def _heed(self, link: PeerLink, order: Packet) -> bool:
        if order[0] == "stop":
            self._to_stop.append(order[1])
        return bool(order[0] == "stop")

    def _stop(self, index: int) -> None:
        """The rank may be too busy to say so itself, so every node that hears of the loss passes it on."""
        if index in self.down:
            return
        self.order_all("stop", index)
        if index == self.index:
            self.down.add(index)
            self.leaving = True
        else:
            self.lose(self.links[index])

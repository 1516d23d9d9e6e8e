"""One forked OS process a node, and a pair of pipes between every two of them."""

from __future__ import annotations

import mmap
import os
import resource
import selectors
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from math import inf

from ...kernel.native import with_finalizers
from ...kernel.node import Node
from ..real.link import CHUNK, Packet, PeerLink
from ..real.output import all_objects, flush_output, open_files, ordered_output
from ..real.transport import RealTransport
from . import control_socket, fork_server
from .control_socket import ControlRecord
from .fork_server import IN_FLIGHT, ForkServer, NodeSetup, Pipes
from .node_exit import NodeExit, flush_c_streams

MAX_NODES = 256
"""The pipes grow with the square of this."""

_open: set[ProcessTransport] = set()


def _close_inherited() -> None:
    """A child that the program forks must not hold a node's pipes open, which would hide its death."""
    for transport in list(_open):
        transport._close_descriptors()


os.register_at_fork(after_in_child=_close_inherited)


def _write(descriptor: int, data: bytes) -> int:
    try:
        return os.write(descriptor, data)
    except BlockingIOError:
        return 0
    except BrokenPipeError:
        return len(data)  # the other pipe's end of file reports the loss


class ProcessTransport(RealTransport):
    name = "process"

    def __init__(self, count: int) -> None:
        if count > MAX_NODES:
            raise ValueError(f"the process transport runs at most {MAX_NODES} nodes, not {count}")
        super().__init__(count)
        self.spin = 0.0001 if count <= (os.cpu_count() or 1) else 0.0
        self._cleanup = ExitStack()
        self._pipes: dict[int, Pipes] = {}
        self._writing: set[int] = set()  # peers whose pipe is watched for room
        self._control: socket.socket | None = None
        self._change = 0  # the last of the fork server's changes that this node knows whole
        self._change_needed = 0  # the last that any peer has spoken of
        self._awaiting_change = False
        self._asyncio_watches = False
        self.next_ids = memoryview(mmap.mmap(-1, 8 * count)).cast("Q")  # shared, so it outlives a node

    # Starting and closing

    def open(self) -> Node:
        self._allow_descriptors()
        inherited = with_finalizers(all_objects())
        self._cleanup.enter_context(ordered_output(open_files(inherited)))
        flush_output()  # or each node would write its own copy of what is buffered
        flush_c_streams()
        control, theirs = socket.socketpair()

        def serve() -> None:
            control.close()
            ForkServer(theirs, self.count, partial(self._live, NodeExit(inherited))).serve()

        with theirs:
            self._cleanup.callback(fork_server.reap, fork_server.fork(serve))
        self._cleanup.callback(self._close_descriptors)
        self._connect(control, [])
        if len(self.links) < self.count - 1 and self._control is None:
            raise RuntimeError(f"the process transport could not start {self.count} nodes")
        return self.open_node()

    def _allow_descriptors(self) -> None:
        """Raise the limit on open files for the run, if the nodes would take much of it."""
        before = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        needed = 3 * self.count + 2 * IN_FLIGHT + 8  # by the fork server; a restart takes two more a node
        if hard != resource.RLIM_INFINITY and hard < needed:
            raise OSError(
                f"{self.count} nodes need {needed} open files, and {hard} are allowed: raise `ulimit -n`"
            )
        if soft != resource.RLIM_INFINITY and soft < 4 * needed:
            wanted = soft + 2 * needed
            resource.setrlimit(
                resource.RLIMIT_NOFILE,
                (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard),
            )
            self._cleanup.callback(resource.setrlimit, resource.RLIMIT_NOFILE, before)

    def _live(self, node_exit: NodeExit, setup: NodeSetup) -> None:
        if (numpy_random := sys.modules.get("numpy.random")) is not None:
            numpy_random.seed()  # as a fork does for `random`, or every node would draw the same numbers
        self.index, self.creations, self.stood_still = setup.node, setup.creations, setup.stood_still
        self.down = set(range(self.count)) - {setup.node}
        self._connect(setup.control, setup.pipes)
        try:
            self.open_node(self.next_ids[self.index] or None)
            self.settle()
            self.free_node()
        finally:
            node_exit.run()

    def _connect(self, control: socket.socket, pipes: list[Pipes]) -> None:
        self._selector = selectors.DefaultSelector()
        self._alarm, self._alarm_writer = os.pipe()
        os.set_blocking(self._alarm_writer, False)
        self._selector.register(self._alarm, selectors.EVENT_READ, self._read_alarm)
        self._control = control
        self._selector.register(control, selectors.EVENT_READ, self._hear_server)
        _open.add(self)
        for ends in pipes:
            self._join(ends)
        self._catch_up(lambda: self._change > 0)

    def close(self) -> None:
        with self._cleanup:
            if self in _open:
                self.order_all("close")
                if self.ending and not isinstance(self.failure and self.failure[0], KeyboardInterrupt):
                    while self.links and not self.interrupted:  # a node's exit may take long, as Python's may
                        self.wait(inf)
                self.wait_for_others(lambda: self.links)
            self.free_node()

    def _on_close(self, node: Node, link: PeerLink) -> None:
        self.leaving = True

    def _close_descriptors(self) -> None:
        if self in _open:
            _open.remove(self)
            self._selector.close()
            for descriptor in self._alarm, self._alarm_writer:
                os.close(descriptor)
            for ends in self._pipes.values():
                os.close(ends.reader)
                os.close(ends.writer)
            self.links.clear()
            if self._control is not None:
                self._control.close()

    # Moving bytes

    def _move(self) -> bool:
        ready = self._selector.select(0)
        for key, _ in ready:
            key.data()
        if self._change < self._change_needed:
            self._catch_up(lambda: self._change >= self._change_needed)
        return bool(ready)

    def _sleep(self, seconds: float, with_asyncio: bool) -> None:
        if with_asyncio and self.asyncio_loop is not None:
            if not self._asyncio_watches:
                self._asyncio_watches = True
                self.asyncio_loop.wake_on(self._selector.fileno())
            self.asyncio_loop.wait(seconds)
        else:
            self._selector.select(seconds)

    def stir(self) -> None:
        if self in _open:
            _write(self._alarm_writer, b"!")

    def _read_alarm(self) -> None:
        os.read(self._alarm, CHUNK)

    def _read(self, link: PeerLink) -> bool:
        """Read once from a peer, and say whether there may be more."""
        if self.links.get(link.peer) is not link:
            return False
        try:
            data = os.read(self._pipes[link.peer].reader, CHUNK)
        except BlockingIOError:
            return False
        if data:
            self.receive(link.peer, data)
        else:
            self._drop(link)
        return bool(data)

    def _backlogged(self, link: PeerLink) -> None:
        if link.peer not in self._writing and self.links.get(link.peer) is link:
            self._writing.add(link.peer)
            writer = self._pipes[link.peer].writer
            self._selector.register(writer, selectors.EVENT_WRITE, partial(self._write_more, link))

    def _write_more(self, link: PeerLink) -> None:
        if self.links.get(link.peer) is link:
            link.push()
            if not link.unsent:
                self._stop_writing(link.peer)

    def _stop_writing(self, peer: int) -> None:
        if peer in self._writing:
            self._writing.remove(peer)
            self._selector.unregister(self._pipes[peer].writer)

    # Nodes that come and go

    def _join(self, ends: Pipes) -> None:
        os.set_blocking(ends.reader, False)
        os.set_blocking(ends.writer, False)
        link = PeerLink(ends.peer, ends.creation, partial(_write, ends.writer))
        self._pipes[ends.peer] = ends
        self._selector.register(ends.reader, selectors.EVENT_READ, partial(self._read, link))
        self.join(link)

    def _drop(self, link: PeerLink) -> None:
        self._stop_writing(link.peer)
        ends = self._pipes.pop(link.peer)
        self._selector.unregister(ends.reader)
        os.close(ends.reader)
        os.close(ends.writer)
        self.lose(link)
        if link.peer == 0:
            self.leaving = True

    def _hear_server(self) -> None:
        assert self._control is not None
        record, descriptors = control_socket.hear(self._control)
        if record is None:
            self._selector.unregister(self._control)
            self._control.close()
            self._control = None
            self.leaving = self.leaving or self.index != 0
        elif record.kind == control_socket.JOINED:
            if len(descriptors) != 2:
                raise OSError(f"{self.count} nodes need more open files than are allowed: raise `ulimit -n`")
            control_socket.tell(self._control, ControlRecord(control_socket.RECEIVED, self.index))
            self._join(Pipes(record.node, record.number, *descriptors))
        elif record.kind == control_socket.LOST:
            if (link := self.links.get(record.node)) is not None:
                while self._read(link):
                    pass
                if self.links.get(record.node) is link:
                    self._drop(link)
        else:
            self._change = record.number
            if record.node == self.index:
                self._awaiting_change = False
            if record.number > 1:
                self.order_all("change", record.number)

    def _heed(self, link: PeerLink, order: Packet) -> bool:
        if order[0] != "change":
            return False
        # What the peer sends next may rest on this change, such as a pid of the restarted node.
        self._change_needed = max(self._change_needed, order[1])
        return True

    def _catch_up(self, done: Callable[[], bool]) -> None:
        while self._control is not None and not done():
            self._hear_server()

    def stop(self, node: Node, index: int) -> None:
        self._ask_server(ControlRecord(control_socket.STOP, index))

    def restart(self, node: Node, index: int) -> None:
        self._ask_server(ControlRecord(control_socket.RESTART, index, 0, self.stood_still))
        if self._control is None:
            raise RuntimeError(f"node {index} cannot be restarted: the process that starts nodes is gone")

    def _ask_server(self, record: ControlRecord) -> None:
        if self._control is None:
            return
        flush_output()
        control_socket.tell(self._control, record)
        if not self.moving:  # else a signal handler is calling, and the interrupted code will hear the answer
            self._awaiting_change = True
            self.moving += 1
            try:
                self._catch_up(lambda: not self._awaiting_change)
            finally:
                self.moving -= 1
            self.stir()

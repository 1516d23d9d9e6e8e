"""The `process` transport: one forked OS process a node, and a pair of pipes between every two of them."""

from __future__ import annotations

import mmap
import os
import selectors
import socket
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from ..kernel.node import Node
from ..settings import Overrides
from . import keeper
from .keeper import Birth, Keeper, Pipes, Record
from .link import CHUNK, Link, Packet
from .real import Real, whole_lines
from .wired import flush_output

MAX_NODES = 256
"""The pipes grow with the square of this."""

_open: set[Process] = set()


def create(count: int, options: Overrides) -> Process:
    if count > MAX_NODES:
        raise ValueError(f"the process transport runs at most {MAX_NODES} nodes, not {count}")
    return Process(count)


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


class Process(Real):
    name = "process"

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.spin = 0.0001 if count <= (os.cpu_count() or 1) else 0.0
        self._cleanup = ExitStack()
        self._pipes: dict[int, Pipes] = {}
        self._writing: set[int] = set()  # peers whose pipe is watched for room
        self._control: socket.socket | None = None
        self._change = 0  # the last of the keeper's changes that this node knows whole
        self._change_needed = 0  # the last that any peer has spoken of
        self._awaiting_change = False
        self._asyncio_watches = False
        self.next_ids = memoryview(mmap.mmap(-1, 8 * count)).cast("Q")  # shared, so it outlives a node

    # Starting and closing

    def open(self) -> Node:
        self._cleanup.enter_context(whole_lines())
        flush_output()  # or each child would print its own copy
        control, theirs = socket.socketpair()

        def keep() -> None:
            control.close()
            Keeper(theirs, self.count, self._live).serve()

        with theirs:
            self._cleanup.callback(keeper.reap, keeper.fork(keep))
        self._cleanup.callback(self._close_descriptors)
        self._connect(control, [])
        if len(self.links) < self.count - 1 and self._control is None:
            raise RuntimeError(f"the process transport could not start {self.count} nodes")
        return self.create_node()

    def _live(self, birth: Birth) -> None:
        self.index, self.creations, self.stood_still = birth.node, birth.creations, birth.stood_still
        self.down = set(range(self.count)) - {birth.node}
        self._connect(birth.control, birth.pipes)
        try:
            self.create_node(self.next_ids[self.index] or None)
            self.settle()
            self.free_node()
        finally:
            flush_output()

    def _connect(self, control: socket.socket, pipes: list[Pipes]) -> None:
        self._selector = selectors.DefaultSelector()
        self._alarm, self._alarm_writer = os.pipe()
        os.set_blocking(self._alarm_writer, False)
        self._selector.register(self._alarm, selectors.EVENT_READ, self._read_alarm)
        self._control = control
        self._selector.register(control, selectors.EVENT_READ, self._hear_keeper)
        _open.add(self)
        for ends in pipes:
            self._join(ends)
        self._catch_up(lambda: self._change > 0)

    def close(self) -> None:
        with self._cleanup:
            if self in _open:
                self.order_all("close")
                self.wait_for_others(lambda: self.links)
            self.free_node()

    def _on_close(self, node: Node, link: Link) -> None:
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
        if with_asyncio and self.outside is not None:
            if not self._asyncio_watches:
                self._asyncio_watches = True
                self.outside.wake_on(self._selector.fileno())
            self.outside.wait(seconds)
        else:
            self._selector.select(seconds)

    def stir(self) -> None:
        if self in _open:
            _write(self._alarm_writer, b"!")

    def _read_alarm(self) -> None:
        os.read(self._alarm, CHUNK)

    def _read(self, link: Link) -> bool:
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

    def _backlogged(self, link: Link) -> None:
        if link.peer not in self._writing and self.links.get(link.peer) is link:
            self._writing.add(link.peer)
            writer = self._pipes[link.peer].writer
            self._selector.register(writer, selectors.EVENT_WRITE, partial(self._write_more, link))

    def _write_more(self, link: Link) -> None:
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
        link = Link(ends.peer, ends.creation, partial(_write, ends.writer))
        self._pipes[ends.peer] = ends
        self._selector.register(ends.reader, selectors.EVENT_READ, partial(self._read, link))
        self.join(link)

    def _drop(self, link: Link) -> None:
        self._stop_writing(link.peer)
        ends = self._pipes.pop(link.peer)
        self._selector.unregister(ends.reader)
        os.close(ends.reader)
        os.close(ends.writer)
        self.lose(link)
        if link.peer == 0:
            self.leaving = True

    def _hear_keeper(self) -> None:
        assert self._control is not None
        record, descriptors = keeper.hear(self._control)
        if record is None:
            self._selector.unregister(self._control)
            self._control.close()
            self._control = None
            self.leaving = self.leaving or self.index != 0
        elif record.kind == keeper.JOINED:
            if len(descriptors) != 2:
                raise OSError(f"{self.count} nodes need more open files than are allowed: raise `ulimit -n`")
            self._join(Pipes(record.node, record.number, *descriptors))
        elif record.kind == keeper.LOST:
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

    def _heed(self, link: Link, order: Packet) -> bool:
        if order[0] != "change":
            return False
        # What the peer sends next may rest on this change, such as a pid of the restarted node.
        self._change_needed = max(self._change_needed, order[1])
        return True

    def _catch_up(self, done: Callable[[], bool]) -> None:
        while self._control is not None and not done():
            self._hear_keeper()

    def stop(self, node: Node, index: int) -> None:
        self._ask_keeper(Record(keeper.STOP, index))

    def restart(self, node: Node, index: int) -> None:
        self._ask_keeper(Record(keeper.RESTART, index, 0, self.stood_still))
        if self._control is None:
            raise RuntimeError(f"node {index} cannot be restarted: the process that starts nodes is gone")

    def _ask_keeper(self, record: Record) -> None:
        if self._control is None:
            return
        flush_output()
        keeper.tell(self._control, record)
        if not self.moving:  # else a signal handler is calling, and the interrupted code will hear the answer
            self._awaiting_change = True
            self.moving += 1
            try:
                self._catch_up(lambda: not self._awaiting_change)
            finally:
                self.moving -= 1
            self.stir()

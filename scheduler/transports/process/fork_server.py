"""The fork server of the `process` transport: it forks the nodes, joins them with pipes, and kills them.

It is forked before any thread runs, so a restarted node starts as clean as the first. It runs no program
code, so it is always free to kill the nodes when node 0 is gone.
"""

from __future__ import annotations

import os
import selectors
import signal
import socket
import sys
import traceback
import warnings
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from .control_socket import DONE, JOINED, LOST, RECEIVED, RESTART, ControlRecord, hear, tell

_PR_SET_PDEATHSIG = 1
IN_FLIGHT = 8
"""The most pairs of descriptors that are on their way to nodes while the cluster starts."""


class Pipes(NamedTuple):
    """A node's ends of the two pipes between it and a peer."""

    peer: int
    creation: int
    reader: int
    writer: int


class NodeSetup(NamedTuple):
    """What a node inherits."""

    node: int
    creations: list[int]
    control: socket.socket
    pipes: list[Pipes]
    stood_still: float


def fork(life: Callable[[], object]) -> int:
    """Run `life` in a child that never returns to the caller's code, and that Linux kills with its parent."""
    with warnings.catch_warnings():
        # Python warns of other OS threads once the child exists. As an error, that would lose the child.
        warnings.filterwarnings("ignore", r".*use of fork\(\)", DeprecationWarning)
        pid = os.fork()
    if pid == 0:
        _live(life)
    return pid


def _live(life: Callable[[], object]) -> NoReturn:
    status = 1
    try:
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        life()
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def reap(pid: int) -> int:
    """Wait for a child, and return its exit code, which is negative for a signal."""
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:
        return 0  # the program ignores SIGCHLD, or has reaped the process itself


class ForkServer:
    def __init__(self, control: socket.socket, count: int, live: Callable[[NodeSetup], None]) -> None:
        self._live = live
        self._controls = {0: control}
        self._pids: dict[int, int] = {}
        self._creations = [1] * count
        self._changes = 0
        # On macOS a descriptor that is closed before its receiver has it can arrive closed.
        self._in_flight: defaultdict[int, deque[tuple[int, int]]] = defaultdict(deque)

    def serve(self) -> None:
        try:
            for index in range(1, len(self._creations)):
                self._start(index, 0.0)
            self._await_receipts()
            self._finish(0)
            while self._serve_one():
                pass
        finally:
            for pid in self._pids.values():
                _kill(pid)
            for pid in self._pids.values():
                reap(pid)
            for control in self._controls.values():
                control.close()

    def _serve_one(self) -> bool:
        with selectors.PollSelector() as selector:
            for index, control in self._controls.items():
                selector.register(control, selectors.EVENT_READ, index)
            asker = selector.select()[0][0].data
        record, _ = hear(self._controls[asker])
        if record is None and asker == 0:
            return False
        if record is not None and record.kind == RECEIVED:
            _close(self._in_flight[asker].popleft())
            return True
        code = self._stop(asker if record is None else record.node)
        if record is None and code:
            how = f"exited with code {code}" if code > 0 else f"was killed ({signal.strsignal(-code)})"
            os.write(2, f"stackthreads: the process of node {asker} {how}\n".encode())
        if record is not None and record.kind == RESTART:
            self._creations[record.node] += 1
            self._start(record.node, record.stood_still)
        self._finish(asker)
        return True

    def _finish(self, asker: int) -> None:
        self._changes += 1
        for control in self._controls.values():
            tell(control, ControlRecord(DONE, asker, self._changes))

    def _stop(self, index: int) -> int:
        if index not in self._pids:
            return 0
        _kill(self._pids[index])
        code = reap(self._pids.pop(index))
        self._controls.pop(index).close()
        for ends in self._in_flight.pop(index, ()):
            _close(ends)
        for control in self._controls.values():
            tell(control, ControlRecord(LOST, index))
        return code

    def _start(self, index: int, stood_still: float) -> None:
        pipes = []
        for peer, control in self._controls.items():
            (reader, peer_writer), (peer_reader, writer) = os.pipe(), os.pipe()
            tell(control, ControlRecord(JOINED, index, self._creations[index]), (peer_reader, peer_writer))
            self._in_flight[peer].append((peer_reader, peer_writer))
            if not self._changes and sum(map(len, self._in_flight.values())) >= IN_FLIGHT:
                self._await_receipts()
            pipes.append(Pipes(peer, self._creations[peer], reader, writer))
        self._controls[index], theirs = socket.socketpair()

        def life() -> None:
            for control in self._controls.values():
                control.close()
            for sent in self._in_flight.values():
                for ends in sent:
                    _close(ends)
            self._live(NodeSetup(index, self._creations, theirs, pipes, stood_still))

        self._pids[index] = fork(life)
        theirs.close()
        for ends in pipes:
            _close((ends.reader, ends.writer))

    def _await_receipts(self) -> None:
        """Only while the cluster starts: later a node may be busy, or ask for something else."""
        while self._in_flight:
            peer, sent = self._in_flight.popitem()
            for ends in sent:
                hear(self._controls[peer])
                _close(ends)


def _close(descriptors: tuple[int, int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGKILL)
    except ProcessLookupError:
        pass

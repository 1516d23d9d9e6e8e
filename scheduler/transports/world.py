"""This process's place among the MPI ranks. It outlives a run, since MPI starts only once.

Rank 0 runs the script. Every other rank stays in its first call of `run`, serves that run and all later
ones, and exits when rank 0 does.
"""

from __future__ import annotations

import atexit
import functools
import marshal
import os
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from .link import CHUNK
from .real import GRACE
from .wired import flush_output

try:
    from mpi4py import MPI
except (ImportError, RuntimeError) as error:  # mpi4py raises RuntimeError when it finds no MPI library
    raise RuntimeError(
        f"the mpi transport needs mpi4py and an MPI library: pip install 'stackthreads[mpi]' mpich ({error})"
    ) from None

_SIGNAL = 0
"""The tag of what ranks say about runs. Each run's packets have a tag of their own."""
_TAGS = 32767
_BATCH = 256
_LONGEST_NAP = 0.01


class World:
    def __init__(self) -> None:
        self._comm = MPI.COMM_WORLD.Dup()
        self.rank, self.size = self._comm.Get_rank(), self._comm.Get_size()
        self.hosts: list[str] = self._comm.allgather(os.uname().nodename.partition(".")[0])
        self.tag = 0  # of the present run
        self.receiver: Callable[[int, bytearray], None] | None = None
        self.signals: deque[tuple[Any, ...]] = deque()  # from rank 0
        self.serving: set[int] = set()  # on rank 0: the ranks that are in a run
        self._sending: list[MPI.Request] = []
        self._buffer = bytearray(CHUNK)
        self._status = MPI.Status()
        self._receiving = self._comm.Recv_init(self._buffer, MPI.ANY_SOURCE, MPI.ANY_TAG)
        self._listening = self._lull = False
        if self.rank == 0:
            atexit.register(self._dismiss)

    def writer(self, rank: int) -> Callable[[bytes], int]:
        """A link's `write`. Bytes count as written only once MPI needs no more calls to deliver them."""
        request: MPI.Request | None = None
        size = 0

        def write(data: bytes) -> int:
            nonlocal request, size
            if request is None:
                request, size = self._comm.Isend(data, rank, self.tag), len(data)
                if not request.Test():
                    self._sending.append(request)
                    return 0
            elif not request.Test():
                return 0
            request = None
            return size

        return write

    def signal(self, rank: int, *signal: Any) -> None:
        self._sending.append(self._comm.Isend(marshal.dumps(signal), rank, _SIGNAL))

    def move(self) -> bool:
        """Finish sends and take what has come, without waiting. True if anything happened."""
        news = False
        if self._sending:
            before, self._sending = (
                self._sending,
                [request for request in self._sending if not request.Test()],
            )
            news = len(self._sending) < len(before)
        status = self._status
        # After a lull the first message is likely alone, and a round trip is waiting on it.
        left = 1 if self._lull else _BATCH
        while left:
            left -= 1
            if not self._listening:
                self._receiving.Start()
            self._listening = self._lull = not self._receiving.Test(status)
            if self._lull:
                return news
            news = True
            source, tag, data = status.Get_source(), status.Get_tag(), self._buffer[: status.Get_count()]
            if tag == _SIGNAL:
                self._take_signal(source, marshal.loads(data))
            elif tag == self.tag and self.receiver is not None:
                self.receiver(source, data)
        return True

    def _take_signal(self, source: int, signal: tuple[Any, ...]) -> None:
        if self.rank != 0:
            self.signals.append(signal)
        elif signal[0] == "joined":
            self.serving.add(source)
        else:
            self.serving.discard(source)

    def wait_until(self, done: Callable[[], object], seconds: float = float("inf")) -> None:
        start = time.monotonic()
        while not done() and (waited := time.monotonic() - start) < seconds:
            if not self.move():
                time.sleep(nap(waited))

    def begin_run(self, count: int) -> None:
        """On rank 0: have the first `count` ranks join a run, before any of them is sent a packet."""
        self.wait_until(lambda: not self.serving)
        self.tag = self.tag % _TAGS + 1
        for rank in range(1, count):
            self.signal(rank, "open", self.tag, count)
        self.wait_until(lambda: len(self.serving) == count - 1)

    def _dismiss(self) -> None:
        self.wait_until(lambda: not self.serving, GRACE)
        if self.serving:
            print(
                f"stackthreads: ranks {sorted(self.serving)} do not stop; aborting the job", file=sys.stderr
            )
            self.abort()
        for rank in range(1, self.size):
            self.signal(rank, "exit")
        self.finish()

    def finish(self) -> None:
        """Leave no send or receive unfinished for MPI_Finalize."""
        self.wait_until(lambda: not self._sending)
        self.wait_until(self._comm.Ibarrier().Test)
        while self.move():
            pass
        self._receiving.Cancel()
        self._receiving.Wait()
        self._receiving.Free()

    def abort(self) -> None:
        flush_output()
        MPI.COMM_WORLD.Abort(1)


def nap(waited: float) -> float:
    """MPI has no wait that sleeps, so an idle rank polls, ever less often."""
    return min(waited / 8, _LONGEST_NAP)


@functools.cache
def world() -> World:
    return World()

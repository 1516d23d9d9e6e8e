"""This process's place among the MPI ranks. It outlives a run, since MPI starts only once.

Rank 0 runs the script. Every other rank stays in its first call of `run`, serves that run and all later
ones, and exits when rank 0 does.
"""

from __future__ import annotations

import atexit
import functools
import marshal
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

from ..base import host_name
from ..real.link import CHUNK
from ..real.output import flush_every_file
from ..real.transport import GRACE
from . import departure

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
_ASK_EVERY = 0.25
"""Seconds between two questions to the launcher, while a rank waits for the others to call `run`."""
_LAST_WORDS = 0.1
"""Seconds for the launcher to pass on what a rank has printed, which MPICH's drops once it aborts."""


class Ranks:
    def __init__(self) -> None:
        self._comm = _meet()
        self.rank, self.size = self._comm.Get_rank(), self._comm.Get_size()
        self.hosts: list[str] = self._comm.allgather(host_name())
        self.is_open_mpi = MPI.get_vendor()[0] == "Open MPI"
        self.tag = 0  # of the present run
        self.receiver: Callable[[int, bytearray], None] | None = None
        self.signals: deque[tuple[Any, ...]] = deque()  # from rank 0
        self.serving: set[int] = set()  # on rank 0: the ranks that are in a run
        self._sending: list[MPI.Request] = []
        self._buffer = bytearray(CHUNK)
        self._status = MPI.Status()
        self._receiving = self._comm.Recv_init(self._buffer, MPI.ANY_SOURCE, MPI.ANY_TAG)
        self._listening = self._lull = False
        self._finished = False
        atexit.register(departure.before_finalize(self._leave))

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

    def _leave(self) -> None:
        """This process exits, or the program finalises MPI."""
        if self._finished:
            return
        if self.rank != 0 or self.receiver is not None:
            abort_job(f"rank {self.rank} left MPI during a run")
        self.wait_until(lambda: not self.serving, GRACE)
        if self.serving:
            abort_job(f"ranks {sorted(self.serving)} do not stop")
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
        self._finished = True


def _meet() -> MPI.Intracomm:
    """A communicator of our own, once every rank has called `run`."""
    departure.has_joined = True
    communicator, request = MPI.COMM_WORLD.Idup()
    start = asked = time.monotonic()
    while not request.Test():
        time.sleep(nap((now := time.monotonic()) - start))
        if now - asked > _ASK_EVERY:
            asked = now
            if (rank := departure.departed_rank()) is not None:
                abort_job(f"rank {rank} ended before it called run()")
    return communicator


def abort_job(reason: str) -> NoReturn:
    print(f"stackthreads: {reason}; aborting the job", file=sys.stderr)
    flush_every_file()
    time.sleep(_LAST_WORDS)
    MPI.COMM_WORLD.Abort(1)


def nap(waited: float) -> float:
    """MPI has no wait that sleeps, so an idle rank polls, ever less often."""
    return min(waited / 8, _LONGEST_NAP)


def join_job() -> Ranks:
    if MPI.Is_finalized():
        raise RuntimeError("the mpi transport cannot run after MPI.Finalize()")
    return _ranks()


_ranks = functools.cache(Ranks)

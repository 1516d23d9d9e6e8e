"""One session at a time, in an OS thread of its own, so that the server can interrupt it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import anyio

from ...debugger.program import CommandError, Program
from ...debugger.session import Session
from .transcript import Transcript

T = TypeVar("T")

_INSIST_SECONDS = 2.0


class SessionThread:
    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()
        self._session: Session | None = None
        self._transcript = Transcript()

    async def open(self, find: Callable[[], Program], seconds: float) -> None:
        """End the present session, once the next has proved possible. Raises `CommandError`."""

        def replace() -> None:
            session = Session(find(), self._transcript.hear)
            self._end()
            self._session = session

        async with self._turn:
            await self._run(replace, seconds)
            self._transcript.take()

    async def execute(self, text: str, seconds: float) -> str:
        """What the commands say. Raises `CommandError` with that, if one failed."""

        def execute(session: Session) -> bool:
            worked = session.execute(text + "\n")  # as a whole, so that no block is left open
            if session.finished:
                self._end()
            return worked

        async with self._turn:
            if (session := self._session) is None:
                raise CommandError("no program is open: call `debug` first")
            worked, is_late = await self._run(lambda: execute(session), seconds)
            if is_late:
                self._transcript.write(f"It was interrupted after {seconds:g} s, the call's timeout.")
            answer = self._transcript.take()
        if not worked:
            raise CommandError(answer)
        return answer or "Done."

    async def _run(self, work: Callable[[], T], seconds: float) -> tuple[T, bool]:
        """The result, and whether the time ran out. A call that is cancelled is interrupted too."""
        job = asyncio.wrap_future(self._executor.submit(work))
        try:
            _, late = await asyncio.wait([job], timeout=seconds)
        finally:
            with anyio.CancelScope(shield=True):
                while not job.done():
                    if self._session is not None:
                        self._session.interrupt()
                    await asyncio.wait([job], timeout=_INSIST_SECONDS)
        return job.result(), bool(late)

    def _end(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            session.close()

    def close(self) -> None:
        self._executor.submit(self._end)
        self._executor.shutdown()

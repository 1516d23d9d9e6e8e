"""Being a copy: a revived checkpoint, which reads the past from the record and cannot touch the world."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from ...boundary import confinement, descriptors, shared_memory
from ...protocol import Revival, Strayed
from ...records import Frame
from ..inspection.evaluation import Evaluator
from ..server import Server
from ..tracing.codemap import CodeMap


class Copy:
    """It is also what the recorder knows of the agent."""

    begin_epoch: Callable[[], None]
    pause: Callable[[float], None]

    def __init__(self, server: Server, codemap: CodeMap, evaluator: Evaluator) -> None:
        self._server, self._codemap, self._evaluator = server, codemap, evaluator
        self.is_confined = False
        self.is_editing = False
        """What is being evaluated has become a part of the history."""
        self.is_running_job = False
        self.before_giving_up: Callable[[], None] = lambda: None

    def is_repeated(self) -> bool:
        return self.is_running_job or (self.is_editing and self._evaluator.running_in is not None)

    def where(self) -> str:
        place = self._codemap.caller(1)
        return "" if place is None else " at {0.file}:{0.line}".format(Frame(*place))

    def give_up(self, text: str) -> NoReturn:
        if self._server.serving:
            raise OSError("the world outside cannot be reached from the past")
        self.before_giving_up()
        self.leave(Strayed(text))

    def tell(self, notice: object) -> None:
        self._server.send(notice)

    def leave(self, notice: object) -> NoReturn:
        self.tell(notice)
        os._exit(0)

    def connect(self, revival: Revival) -> None:
        """In the new process. A successor will be the program, so it does nothing that cannot be undone."""
        server, guard = self._server, None if self.is_confined else revival.guard
        server.connection.close()
        if guard is not None:
            descriptors.raise_limit()
            server.connection.move_lobby(descriptors.fence())
            descriptors.fill()
        server.connection = server.connection.branch()
        server.connection.introduce_revived(has_parent=revival.guard is None)
        _write_bytecode(False)
        if guard is not None and not confinement.impose(guard, self._refuse_call):
            self.give_up("the kernel would not guard a copy of the program")
        if revival.guard is None and not revival.is_successor and not self.is_confined:
            confinement.audit(lambda words: self.give_up(words + self.where()))
        if not revival.is_successor:
            shared_memory.report_touches(self._refuse_memory)
        self.is_confined = not revival.is_successor

    def succeed(self) -> None:
        """A successor has become the program."""
        _write_bytecode(True)

    def _refuse_memory(self) -> None:
        self.leave(Strayed(f"the program used memory that it shares with a file or a process{self.where()}"))

    def _refuse_call(self) -> None:
        self.give_up(f"the program reached outside{self.where()} by a call that is not recorded")


_LOADERS: list[Any] = [type(__spec__.loader), sys.modules["_frozen_importlib_external"].SourceFileLoader]
_WRITERS = [loader.set_data for loader in _LOADERS]


def _write_bytecode(on: bool) -> None:
    """`sys.dont_write_bytecode` would not do: the program can see it, and pytest acts on it."""
    for loader, writer in zip(_LOADERS, _WRITERS, strict=True):
        loader.set_data = writer if on else lambda *args, **named: None

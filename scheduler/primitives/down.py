"""What a monitor hears."""

from __future__ import annotations

from typing import Literal, NoReturn

from ..pid import Pid

Reason = Literal["ended", "failed", "killed", "no such thread", "node lost"]


class Down:
    """The message that a monitor gets. `error` is the exception behind a failure, or behind a link's kill."""

    # Importing dataclasses, and with it inspect, would add a third to the import of every program.
    __match_args__ = ("pid", "reason", "error")
    pid: Pid
    reason: Reason
    error: BaseException | None

    def __init__(self, pid: Pid, reason: Reason, error: BaseException | None = None) -> None:
        for name, value in zip(self.__match_args__, (pid, reason, error), strict=True):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot assign to field {name!r} of a Down")

    def __reduce__(self) -> tuple[type[Down], tuple[object, ...]]:
        return Down, (self.pid, self.reason, self.error)

    def __eq__(self, other: object) -> bool:
        return (self.pid, self.reason) == (other.pid, other.reason) if type(other) is Down else NotImplemented

    def __hash__(self) -> int:
        return hash((self.pid, self.reason))

    def __repr__(self) -> str:
        return f"Down(pid={self.pid!r}, reason={self.reason!r}, error={self.error!r})"

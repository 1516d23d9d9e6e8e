"""Which calls are effects, and on what. Going back skips them, and a search stops at them.

Python's audit events come before the call that they announce, so a hook can still prevent it. They miss what
C code does by itself, such as SQLite's `ATTACH`: `kernel_guard.py` is for that.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

EffectKind = Literal["file", "listen", "network", "lookup", "process", "signal"]

UNAUDITED = ("os.mkfifo", "os.mknod", "_dbm.open", "_gdbm.open")
"""Functions that raise no audit event. `effect_of` takes their names as events, with their arguments."""

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_DEVICES = ("/dev/null", "/dev/zero", "/dev/tty", "/dev/stdout", "/dev/stderr")


class Effect(NamedTuple):
    kind: EffectKind
    action: str
    """Reads after "would", as in "would write done.flag"."""
    subject: str
    """The path, address or command, as the program gave it."""
    paths: tuple[str, ...] = ()
    """Of a file effect: all that it changes, absolute and with links resolved."""
    address: Any = None
    """A socket's address, the name that is looked up, or the id of a process (negated, of a group)."""

    def __str__(self) -> str:
        return f"{self.action} {self.subject}".rstrip()


def effect_of(event: str, args: Sequence[Any]) -> Effect | None:
    """What the call behind an audit event would do outside the process. None if it would change nothing."""
    describe = EVENTS.get(event)
    try:
        return None if describe is None else describe(*args)
    except (TypeError, ValueError, OSError):
        return None  # the call is about to refuse these arguments too


def is_within(path: str, folders: Sequence[str]) -> bool:
    """Whether a resolved path is one of `folders`, or beneath one."""
    return any(path == folder or path.startswith(os.path.join(folder, "")) for folder in folders)


def address_words(address: Any) -> str:
    if isinstance(address, tuple) and len(address) >= 2:
        return f"[{address[0]}]:{address[1]}" if ":" in str(address[0]) else f"{address[0]}:{address[1]}"
    return _text(address).replace("\0", "@")


def _text(value: Any) -> str:
    return os.fsdecode(value) if isinstance(value, (str, bytes, os.PathLike)) else str(value)


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _resolved(path: Any, folder: int | None = None, follow: bool = True) -> str:
    """Unless `follow`, the call changes the name itself, and not what a link of that name leads to."""
    if isinstance(path, int):
        return _path_of(path)
    name = os.fsdecode(path)
    if folder is not None and folder >= 0:
        name = os.path.join(_path_of(folder), name)
    if follow:
        return os.path.realpath(name)
    parent, last = os.path.split(name.rstrip(os.sep) or os.sep)
    return os.path.normpath(os.path.join(os.path.realpath(parent), last))


def _change(action: str, path: Any, folder: int | None = None) -> Effect:
    resolved = _resolved(path, folder)
    return Effect("file", action, resolved if isinstance(path, int) else _text(path), (resolved,))


def _open(path: Any, mode: object, flags: int) -> Effect | None:
    if isinstance(path, int) or not flags & _WRITING or _text(path) in _DEVICES:
        return None
    return _change("write", path)


def _create(path: Any, folder: int | None = None) -> Effect | None:
    resolved = _resolved(path, folder, follow=False)
    return None if os.path.lexists(resolved) else Effect("file", "create", _text(path), (resolved,))


def _remove(path: Any, folder: int | None = None) -> Effect | None:
    resolved = _resolved(path, folder, follow=False)
    return Effect("file", "remove", _text(path), (resolved,)) if os.path.lexists(resolved) else None


def _join(action: str, old: Any, new: Any, old_folder: int, new_folder: int) -> Effect:
    paths = _resolved(old, old_folder, follow=False), _resolved(new, new_folder, follow=False)
    return Effect("file", action, f"{_text(old)} to {_text(new)}", paths)


def _open_sqlite(database: Any) -> Effect | None:
    name, options = os.fsdecode(database), ""
    if name.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        parts = urlsplit(name)
        name, options = unquote(parts.path), parts.query
    if name in ("", ":memory:") or {"mode=memory", "mode=ro", "immutable=1"} & set(options.split("&")):
        return None
    return _change("open for writing the database", name)


def _open_dbm(path: Any, flags: str = "r", *rest: object) -> Effect | None:
    return None if flags.startswith("r") else _change("open for writing the database", path)


def _reach(kind: EffectKind, action: str, socket: object, address: Any) -> Effect | None:
    if address is None:  # `sendmsg` on a socket that is connected
        return None
    named = isinstance(address, (str, bytes, os.PathLike)) and _text(address)[:1] not in ("", "\0")
    return Effect(kind, action, address_words(address), (_resolved(address),) if named else (), address)


def _look_up(host: Any, *rest: object) -> Effect | None:
    return None if not host else Effect("lookup", "look up", _text(host), address=_text(host))


def _start(command: Any) -> Effect:
    words = command if isinstance(command, (list, tuple)) else [command]
    return Effect("process", "start", " ".join(map(_text, words)))


def _signal(pid: int, number: int) -> Effect | None:
    whom = f"process {pid}" if pid > 0 else f"process group {-pid}"
    return Effect("signal", f"send signal {int(number)} to", whom, address=pid) if number else None


EVENTS: dict[str, Callable[..., Effect | None]] = {
    "open": _open,
    "os.truncate": lambda path, length: _change("truncate", path),
    "os.mkdir": lambda path, mode, folder: _create(path, folder),
    "os.mkfifo": lambda path, *rest: _create(path),
    "os.mknod": lambda path, *rest: _create(path),
    "os.symlink": lambda target, path, folder: _create(path, folder),
    "os.remove": _remove,
    "os.rmdir": _remove,
    "os.rename": partial(_join, "rename"),
    "os.link": partial(_join, "link"),
    "os.chmod": lambda path, mode, folder: _change("change the mode of", path, folder),
    "os.chown": lambda path, user, group, folder: _change("change the owner of", path, folder),
    "os.utime": lambda path, times, ns, folder: _change("change the times of", path, folder),
    "os.chflags": lambda path, flags: _change("change the flags of", path),
    "os.setxattr": lambda path, *rest: _change("change an attribute of", path),
    "os.removexattr": lambda path, *rest: _change("change an attribute of", path),
    "sqlite3.connect": _open_sqlite,
    "_dbm.open": _open_dbm,
    "_gdbm.open": _open_dbm,
    "socket.bind": partial(_reach, "listen", "listen on"),
    "socket.connect": partial(_reach, "network", "connect to"),
    "socket.sendto": partial(_reach, "network", "send to"),
    "socket.sendmsg": partial(_reach, "network", "send to"),
    "socket.getaddrinfo": _look_up,
    "socket.gethostbyname": _look_up,
    "syslog.syslog": lambda *args: Effect("network", "write to", "the system log"),
    "subprocess.Popen": lambda executable, words, *rest: _start(words),
    "_posixsubprocess.fork_exec": lambda executables, words, *rest: _start(words),
    "os.posix_spawn": lambda path, words, *rest: _start(words),
    "os.exec": lambda path, words, *rest: _start(words),
    "os.system": _start,
    "os.fork": lambda: Effect("process", "fork", ""),
    "os.forkpty": lambda: Effect("process", "fork", ""),
    "os.kill": _signal,
    "os.killpg": lambda group, number: _signal(-group, number),
}
"""By the name of the audit event. A hook can test `event in EVENTS` before it does anything else."""

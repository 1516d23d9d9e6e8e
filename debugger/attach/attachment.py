"""Having a running process connect to us, through `sys.remote_exec`."""

from __future__ import annotations

import marshal
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from typing import IO, Literal

from ..program import BOOTSTRAP, CommandError
from .target import AttachedProgram

_ANSWER_SECONDS, _WAKE_SECONDS, _LEAVE_SECONDS = 10.0, 0.1, 2.0
_WAKER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "waking.py")
_NO_SCRIPT = os.path.join(os.path.dirname(_WAKER), "no_script.py")
_ISOLATION = os.path.join(os.path.dirname(BOOTSTRAP[1]), "isolation.py")

_SCRIPT = """\
import _signal, _socket, marshal, os, sys
ends = [_socket.socket(_socket.AF_UNIX) for _ in range(2)]
try:
    try:
        for end in ends:
            end.setblocking(True)
            end.connect({address!a})
        handler = getattr(_signal.getsignal(_signal.SIGIO), "__module__", None) or ""
        main = getattr(sys.modules.get("__main__"), "__file__", None)
        path = [os.path.abspath(entry) for entry in sys.path if type(entry) is str]
        facts = handler.startswith("stackthreads."), main, path, os.access({isolation!a}, os.R_OK)
        ends[1].sendall(marshal.dumps(facts))
        is_wanted = ends[0].recv(1)
    except OSError:
        is_wanted = False
    if is_wanted:
        space = dict(__name__="stackthreads.debugger.agent.isolation", __file__={isolation!a})
        loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("isolation", {isolation!a})
        exec(loader.get_code("isolation"), space)
        space["import_module"]("stackthreads.debugger.agent.attached").serve(*[end.detach() for end in ends])
finally:
    for end in ends:
        end.close()
"""
"""It says where its sources are, and loads the agent only when the engine welcomes it."""


class Attachment:
    """What `Launch` is for a program that stdb starts. The lifeline closes when the process ends.

    Raises `CommandError` if the process cannot be reached.
    """

    listener = None
    stdin: IO[bytes] | None = None

    def __init__(self, pid: int) -> None:
        self.outputs: dict[Literal["stdout", "stderr"], int] = {}
        with ExitStack() as sockets:
            self._connection, self.lifeline = map(sockets.enter_context, _call_back(pid))
            try:
                with self.lifeline.makefile("rb") as stream:
                    is_taken, self.main, self.path, can_load = marshal.load(stream)
            except (EOFError, OSError):
                raise CommandError(f"process {pid} has stopped answering") from None
            if is_taken:
                raise CommandError(f"process {pid} is being debugged already: leave that session first")
            if not can_load:
                raise CommandError(f"process {pid} may not read {_ISOLATION}: install stdb where it can")
            self.lobby, entrance = map(sockets.enter_context, socket.socketpair())
            socket.send_fds(entrance, [b"+"], [self._connection.fileno(), self.lifeline.fileno()])
            self._sockets = sockets.pop_all()

    def close(self) -> None:
        """Detach, and give the process a moment to have done so."""
        with self._sockets, suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
            self.lifeline.settimeout(_LEAVE_SECONDS)
            self.lifeline.recv(1)


def find_program(pid: int) -> AttachedProgram:
    """Ask a process where its sources are, and leave it running."""
    attachment = Attachment(pid)
    attachment.close()
    folders = [folder for folder in attachment.path if os.path.isdir(folder)]
    main = attachment.main if attachment.main and os.path.isfile(attachment.main) else _NO_SCRIPT
    return AttachedProgram(main, env={"PYTHONPATH": os.pathsep.join(folders)}, pid=pid)


def _call_back(pid: int) -> list[socket.socket]:
    if sys.version_info < (3, 14):
        raise CommandError(
            "attaching needs Python 3.14 or later, for stdb and for the process, and this is "
            "{}.{}. With an older one, start the program as `stdb PROGRAM`".format(*sys.version_info)
        )
    folder = tempfile.mkdtemp(prefix="stdb-", dir="/tmp")  # the name of a socket must be short
    script, address = os.path.join(folder, "attach.py"), os.path.join(folder, "socket")
    is_pending = False
    try:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            listener.settimeout(_ANSWER_SECONDS)
            with open(script, "w", encoding="ascii") as file:
                file.write(_SCRIPT.format(address=address, isolation=_ISOLATION))
            _share(pid, script, address, folder)
            _remote_exec(pid, script)
            is_pending = True
            _await_call(pid, listener)
            is_pending = False
            return [listener.accept()[0] for _ in range(2)]
    finally:
        # A process that has yet to look for its script would complain of a missing one. It finds no socket.
        os.unlink(address) if is_pending else shutil.rmtree(folder)


def _share(pid: int, *paths: str) -> None:
    """Root may attach to another user's process, which must then be able to reach these."""
    with suppress(OSError):
        owner = os.stat(f"/proc/{pid}").st_uid
        for path in paths:
            os.chown(path, owner, -1)


def _remote_exec(pid: int, script: str) -> None:
    if pid == os.getpid():
        raise CommandError(f"process {pid} is the debugger itself")
    try:
        os.kill(pid, 0)  # no signal: it only tells a missing process from a forbidden one
        vars(sys)["remote_exec"](pid, script)
    except (ProcessLookupError, OverflowError):
        raise CommandError(f"there is no process {pid}") from None
    except (OSError, RuntimeError) as error:
        if any(isinstance(cause, PermissionError) for cause in _causes(error)):
            raise CommandError(
                f"no permission to attach to process {pid}: run stdb with sudo. On Linux the same user "
                "will do after `sudo sysctl kernel.yama.ptrace_scope=0`; a container needs SYS_PTRACE"
            ) from None
        raise CommandError(
            f"cannot attach to process {pid}: {str(error).rstrip('.')}. It must run Python "
            "{}.{} as stdb does, with remote debugging not disabled".format(*sys.version_info)
        ) from None


def _causes(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_causes(error.__cause__ or error.__context__)]


def _await_call(pid: int, listener: socket.socket) -> None:
    poller, obstacle, patience = select.poll(), "", _WAKE_SECONDS
    poller.register(listener, select.POLLIN)
    deadline = time.monotonic() + _ANSWER_SECONDS
    while not poller.poll(1000 * patience):
        if time.monotonic() > deadline:
            obstacle = obstacle or (
                "its main OS thread runs no Python code, or it is suspended, or it has another /tmp. "
                "Give it something to do, and try again"
            )
            raise CommandError(f"process {pid} does not answer: {obstacle}")
        if sys.platform == "linux":
            command = sys.executable, "-I", "-S", _WAKER, str(pid)
            waker = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
            obstacle = waker.stdout.strip()
        patience = min(2 * patience, 1)

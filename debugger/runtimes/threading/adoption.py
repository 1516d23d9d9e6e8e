"""The OS threads of a process that was running already, and the waits that they are in the middle of."""

from __future__ import annotations

import dis
import re
import sys
from _thread import LockType, RLock, get_ident
from collections.abc import Iterable
from types import FrameType
from typing import Any

from ...values import fields
from ..base import Host, ThreadView, WaitView
from ..frames import outward
from .holds import Hold
from .nodes import OsNode
from .waits import NOUNS, Blocker, OsWait, ThreadingParts, classify

_SHUFFLES = ("COPY", "SWAP", "PUSH_NULL", "LOAD_SPECIAL", "EXTENDED_ARG")
_VARIABLES = ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL", "LOAD_NAME")
_AGENT = "stackthreads.debugger.agent.attached"


class EarlierWait(OsWait):
    """Nothing tells of its end, so it lasts while its frame stays in the same call."""

    frame: FrameType
    offset: int
    ident: int

    def is_over(self) -> bool:
        return _innermost(self.ident) is not self.frame or self.frame.f_lasti != self.offset

    def is_stuck(self) -> bool:
        return False  # it may have a timeout

    def wait(self, waiter: ThreadView, in_full: bool) -> WaitView:
        wait = super().wait(waiter, in_full)
        if self.purpose == "lock" and self.gate.hold() is None:
            unknown = f"{self.resource} was taken before stdb attached, and does not say by whom"
            return wait._replace(details=[unknown])
        return wait


def adopt(services: ThreadingParts) -> None:
    nodes, threading = services.nodes, sys.modules.get("threading")
    threads = {each.ident: each for each in threading.enumerate()} if threading else {}
    alive = sys._current_frames()
    for ident in [*threads, *alive]:
        if ident in alive and ident not in nodes.by_ident:
            node = nodes.by_ident[ident] = OsNode(nodes, ident=ident)
            node.is_foreign = node.is_daemon = nodes.is_in_use = True
            nodes.numbers.assign(node)
            if (thread := threads.get(ident)) is not None:
                node.name, node.is_daemon = thread._name, thread._daemonic
                services.lifecycle.know(thread, node)
    for node in nodes.live():
        if node.blockage is None and (wait := _wait_of(services, node)):
            node.blockage, nodes.is_in_use = wait, True


def forget_ended_waits(nodes: Iterable[OsNode]) -> None:
    for node in nodes:
        if isinstance(wait := node.blockage, EarlierWait) and wait.is_over():
            node.blockage = None
            wait.leave(node.own)


def _innermost(ident: int) -> FrameType | None:
    """The agent runs on top of the main OS thread's wait, from a script or from a signal handler."""
    frames = list(outward(sys._getframe() if ident == get_ident() else sys._current_frames().get(ident)))
    ours = [n for n, frame in enumerate(frames) if frame.f_globals.get("__name__") == _AGENT]
    skipped = ours[-1] + 1 + (frames[ours[-1]].f_code.co_name == "serve") if ours else 0
    return next(iter(frames[skipped:]), None)


def _wait_of(services: ThreadingParts, node: OsNode) -> EarlierWait | None:
    host, frame = services.nodes.host, _innermost(node.ident)
    if frame is None:
        return None
    target, method = _callee(host, frame)
    is_lock = type(target) in (LockType, RLock) and method in ("acquire", "__enter__")
    name, module = frame.f_code.co_qualname, frame.f_globals.get("__name__")
    if is_lock and target.locked():
        gate = Blocker(target, "lock", bool, target.locked, lambda: _hold(services, target))
    elif type(target).__name__ == "SimpleQueue" and method == "get":
        gate = Blocker(target, "item", bool, lambda: True)
    elif module == "threading" and name in ("Thread.join", "_shutdown"):
        gate = Blocker(None, "thread", bool, lambda: True)
    else:
        return None
    purpose, subject, _ = classify(host, frame, gate)
    wait = EarlierWait(services, gate, None, purpose, subject, False)
    wait.frame, wait.offset, wait.ident = frame, frame.f_lasti, node.ident
    if purpose in NOUNS and subject is not None:
        wait.resource = services.resources.named(subject, NOUNS[purpose], outward(frame))
        wait.resource.waiters[node.own] = None
    return wait


def _hold(services: ThreadingParts, lock: Any) -> Hold | None:
    """A reentrant lock knows its holder. A plain one does not."""
    owner = re.search(r" owner=(\d+) ", repr(lock))
    node = owner and services.nodes.by_ident.get(int(owner[1]))
    return (node.own, None, None) if node else None


def _callee(host: Host, frame: FrameType) -> tuple[Any, str]:
    """The object and the method of the call in progress, if it is written as `a.b.method()` or `with a.b`."""
    done = [each for each in dis.get_instructions(frame.f_code) if each.offset <= frame.f_lasti]
    if not done or done[-1].opname != "CALL" and done[-1].opname != "CALL_KW":
        return None, ""
    call = done.pop()
    for _ in range((call.arg or 0) + (call.opname == "CALL_KW")):  # arguments of one instruction each
        argument = done.pop()
        if not argument.opname.startswith(("LOAD_CONST", "LOAD_SMALL", "LOAD_COMMON", *_VARIABLES)):
            return None, ""
    if done[-1].opname not in ("LOAD_ATTR", "LOAD_SPECIAL"):
        return None, ""
    last = done.pop()
    method, names = last.argrepr if last.opname == "LOAD_SPECIAL" else last.argval, []
    while (step := done.pop()).opname == "LOAD_ATTR" or step.opname in _SHUFFLES:
        if step.is_jump_target:
            return None, ""
        names += [step.argval] * (step.opname == "LOAD_ATTR")
    if last.is_jump_target or not step.opname.startswith((*_VARIABLES, "STORE_FAST_LOAD_FAST")):
        return None, ""
    name = step.argval[-1] if isinstance(step.argval, tuple) else step.argval
    value = host.read_locals(frame).get(name, frame.f_globals.get(name))
    for name in reversed(names):
        value = dict(fields(value)).get(name)
    return value, method

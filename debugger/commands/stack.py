"""Commands that show a thread's frames, and select a node, a thread or a frame."""

from __future__ import annotations

import re
from dataclasses import replace

from ..pids import THREAD_WORD, is_pid, titled
from ..records import CommandError, Error, Focus, Variables
from .context import Context
from .table import command, find, need, number, parse, split_word

MAX_THREADS = 1000
"""How many a command lists, or is applied to."""


@command("backtrace [N | -N | full]", "Looking", "bt", "where")
def backtrace(session: Context, text: str) -> None:
    """Show the selected thread's frames, and then where it was created, across nodes.

    N shows the innermost N, and -N the outermost. `full` adds each frame's variables.
    """
    queries = session.queries
    count = 200 if text in ("", "full") else number(text.removeprefix("-"), "the count", least=1)
    first = max(queries.backtrace(count=0).total - count, 0) if text.startswith("-") else 0
    trace = queries.backtrace(first=first, count=count)
    session.emit(trace)
    for index, frame in enumerate(trace.frames if text == "full" else ()):
        session.say(f"#{index} {frame.function}:")
        session.emit(Variables(queries.variables(replace(session.engine.focus, frame=index))))


def _select(session: Context, focus: Focus) -> None:
    session.emit(session.queries.select(focus))
    session.listed = None


@command("frame [N]", "Looking", "f")
def frame(session: Context, text: str) -> None:
    """Select a frame by its number in the backtrace, or show the selected one."""
    focus = session.engine.focus
    _select(session, replace(focus, frame=number(text, "a frame", default=focus.frame)))


@command("up [N]", "Looking", repeats=True)
def up(session: Context, text: str) -> None:
    """Select the caller of the selected frame."""
    focus, last = session.engine.focus, session.queries.backtrace(count=0).total - 1
    if focus.frame >= last:
        raise CommandError("this is the thread's outermost frame")
    _select(session, replace(focus, frame=min(focus.frame + number(text, "the count", default=1), last)))


@command("down [N]", "Looking", repeats=True)
def down(session: Context, text: str) -> None:
    """Select the frame that the selected one called."""
    focus = session.engine.focus
    if focus.frame == 0:
        raise CommandError("this is the thread's innermost frame")
    _select(session, replace(focus, frame=max(focus.frame - number(text, "the count", default=1), 0)))


@command("thread [THREAD]", "Looking", "t", completes="pid")
def thread(session: Context, text: str) -> None:
    """Select a thread, task or OS thread, on any node, by its pid or by the name that the program gave it.

    A pid is written <1.2.0>, #PID<1.2.0>, 1.2.0, <1.2> or 1.2. A number alone means that thread of the
    selected node. An OS thread's own code is thread 0 of its node, as in <3.0.0>. A name with spaces goes
    in quotes.
    """
    if text.isdecimal():
        text = f"{session.engine.focus.node}.{text}.0"
    info = session.queries.thread(text) if text else None
    _select(session, session.engine.focus if info is None else Focus(info.node, info.pid))


@command("thread apply all|THREAD... COMMAND", "Looking", completes="pid")
def thread_apply(session: Context, text: str) -> None:
    """Run a command in each of some threads, or in all (the first 1,000).

    A name stands for every thread that has it. After the first, one that reads as a command goes in quotes.
    """
    pids: list[str] = []
    hidden = 0
    word, rest = split_word(text)
    if word == "all":
        threads = session.queries.threads(MAX_THREADS, MAX_THREADS)
        pids = [info.pid for group in threads.groups for info in group.threads][:MAX_THREADS]
        text, hidden = rest, threads.total - len(pids)
    else:
        while match := re.match(rf"({THREAD_WORD})\s+", text):
            if pids and not is_pid(match[1]) and find(text):
                break
            pids += session.queries.resolve_all(match[1])
            text = text[match.end() :]
        pids, hidden = pids[:MAX_THREADS], max(len(pids) - MAX_THREADS, 0)
    need(text if pids or word == "all" else "", "thread apply")
    applied, argument = parse(text)
    if applied.group in ("Running", "Going back") or applied.name in ("thread apply", "source"):
        raise CommandError(f"`{applied.name}` cannot be applied to threads: select one with `thread THREAD`")
    for pid in pids:
        if session.interrupted:
            break
        info = session.queries.thread(pid)
        session.say(f"Thread {titled(info.pid, info.name)}:")
        try:
            with session.focused_on(Focus(info.node, info.pid)):
                applied.handler(session, argument)
        except CommandError as error:
            session.failed = True
            session.emit(Error(str(error)))
    if hidden:
        session.say(f"({hidden:,} more threads were left out)")


@command("node [N]", "Looking")
def node(session: Context, text: str) -> None:
    """Select a node, and the thread on top of its stack. `step` then follows that node."""
    info = session.queries.node(number(text, "a node", default=session.engine.focus.node))
    if info.creation is None:
        raise CommandError(f"node {info.index} is lost")
    top = next((thread.pid for thread in info.stack.threads if thread.frames), None)
    _select(session, Focus(info.index, top))

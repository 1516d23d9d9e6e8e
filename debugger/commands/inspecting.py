"""Commands that look at a stopped program, and choose where to look."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from ..engine.breakpoints import check_expression
from ..pids import is_pid
from ..records import CommandError, Error, Focus, Listing, NodeInfo, Variables
from ..source.locations import split_location
from .table import command, need, no_argument, number, parse, split_word

if TYPE_CHECKING:
    from ..session import Session

_PAGE = 10
_FORMATS = {"x": "hex", "o": "oct", "t": "bin", "d": "int", "c": "chr"}
_MAX_APPLIED = 1000


@command("print EXPR", "Looking", "p", completes="expression")
def print_(session: Session, text: str) -> None:
    """Show the value of an expression in the selected frame, running or spilled.

    It may not call runtime operations, for the debugger never changes the schedule. `print/x` shows a
    number in hexadecimal; /o, /t, /d and /c work as in gdb too.
    """
    if form := re.match(r"/([a-z])\s+(.+)", text):
        if form[1] not in _FORMATS:
            raise CommandError(f"a format is one of: {', '.join(f'/{name}' for name in _FORMATS)}")
        value = session.look.evaluate(f"{_FORMATS[form[1]]}({form[2]})")
        session.emit(replace(value, value=value.value.strip("'")))
    else:
        session.emit(session.look.evaluate(need(text, "print")))


@command("call STATEMENT", "Looking", completes="expression")
def call(session: Session, text: str) -> None:
    """Run a Python statement in the selected frame.

    `!STATEMENT` is the same. An assignment needs no command: `c = 1` assigns, and never continues.
    """
    value = session.look.evaluate(need(text, "call"))
    if value.name != text:
        session.say(f"{value.name} = {value.value}" if value.name else "Done.")
    elif value.type != "NoneType":
        session.emit(value)


@command("set variable NAME = EXPR", "Looking", "set var", completes="expression")
def set_variable(session: Session, text: str) -> None:
    """Assign to a variable, field or item, as gdb spells it."""
    call(session, need(text, "set variable"))


@command("display [EXPR]", "Looking", completes="expression")
def display(session: Session, text: str) -> None:
    """Show an expression at every stop, or show all such now."""
    shown = list(session.displays)
    if text:
        check_expression(text, "expression")
        shown = [next(session.display_numbers)]
        session.displays[shown[0]] = text
    for chosen in shown:
        session.emit(session.display(chosen))


@command("undisplay [N]", "Looking")
def undisplay(session: Session, text: str) -> None:
    """Stop showing an expression, or all of them."""
    if not text:
        session.displays.clear()
    elif session.displays.pop(number(text, "a display"), None) is None:
        raise CommandError(f"there is no display {text}")


@command("backtrace [N | -N | full]", "Looking", "bt", "where")
def backtrace(session: Session, text: str) -> None:
    """Show the selected thread's frames, and then where it was created, across nodes.

    N shows the innermost N, and -N the outermost. `full` adds each frame's variables.
    """
    look = session.look
    count = 200 if text in ("", "full") else number(text.removeprefix("-"), "the count", least=1)
    first = max(look.backtrace(count=0).total - count, 0) if text.startswith("-") else 0
    trace = look.backtrace(first=first, count=count)
    session.emit(trace)
    for index, frame in enumerate(trace.frames if text == "full" else ()):
        session.say(f"#{index} {frame.function}:")
        session.emit(Variables(look.variables(replace(session.engine.focus, frame=index))))


def _select(session: Session, focus: Focus) -> None:
    session.emit(session.look.select(focus))
    session.listed = None


@command("frame [N]", "Looking", "f")
def frame(session: Session, text: str) -> None:
    """Select a frame by its number in the backtrace, or show the selected one."""
    focus = session.engine.focus
    _select(session, replace(focus, frame=number(text, "a frame", default=focus.frame)))


@command("up [N]", "Looking", repeats=True)
def up(session: Session, text: str) -> None:
    """Select the caller of the selected frame."""
    focus, last = session.engine.focus, session.look.backtrace(count=0).total - 1
    if focus.frame >= last:
        raise CommandError("this is the thread's outermost frame")
    _select(session, replace(focus, frame=min(focus.frame + number(text, "the count", default=1), last)))


@command("down [N]", "Looking", repeats=True)
def down(session: Session, text: str) -> None:
    """Select the frame that the selected one called."""
    focus = session.engine.focus
    if focus.frame == 0:
        raise CommandError("this is the thread's innermost frame")
    _select(session, replace(focus, frame=max(focus.frame - number(text, "the count", default=1), 0)))


@command("thread [PID]", "Looking", "t", completes="pid")
def thread(session: Session, text: str) -> None:
    """Select a thread, on the stack or in the heap of any node.

    A pid is written <1.2.0>, #PID<1.2.0> or 1.2.0. A number alone means that thread of the selected node.
    """
    if text.isdecimal():
        text = f"{session.engine.focus.node}.{text}.0"
    info = session.look.thread(text) if text else None
    _select(session, session.engine.focus if info is None else Focus(info.node, info.pid))


@command("thread apply all|PID... COMMAND", "Looking", completes="pid")
def thread_apply(session: Session, text: str) -> None:
    """Run a command in each of some threads, or in all (the first 1,000)."""
    engine, pids, hidden = session.engine, [], 0
    word, rest = split_word(text)
    if word == "all":
        threads = session.look.threads(_MAX_APPLIED, _MAX_APPLIED)
        pids = [info.pid for group in threads.groups for info in group.threads][:_MAX_APPLIED]
        text, hidden = rest, threads.total - len(pids)
    while is_pid(word):
        pids.append(word)
        text = rest
        word, rest = split_word(text)
    need(text if pids or word == "all" else "", "thread apply")
    applied, argument = parse(text)
    if applied.group in ("Running", "Going back") or applied.name in ("thread apply", "source"):
        raise CommandError(f"`{applied.name}` cannot be applied to threads: select one with `thread PID`")
    before = engine.focus
    try:
        for pid in pids:
            if session.interrupted:
                break
            info = session.look.thread(pid)
            engine.focus = Focus(info.node, info.pid)
            session.say(f"Thread {info.pid}:")
            try:
                applied.handler(session, argument)
            except CommandError as error:
                session.failed = True
                session.emit(Error(str(error)))
    finally:
        engine.focus = before
    if hidden:
        session.say(f"({hidden:,} more threads were left out)")


@command("node [N]", "Looking")
def node(session: Session, text: str) -> None:
    """Select a node, and the thread on top of its stack. `step` then follows that node."""
    info = session.look.node(number(text, "a node", default=session.engine.focus.node))
    if info.creation is None:
        raise CommandError(f"node {info.index} is lost")
    top = next((thread.pid for thread in info.stack.threads if thread.frames), None)
    _select(session, Focus(info.index, top))


@command("list [LOCATION | FIRST,LAST | -]", "Looking", "l", repeats=True, completes="location")
def list_(session: Session, text: str) -> None:
    """Show the source around the selected frame or a location. Again, it shows what follows."""
    sources, here = session.engine.sources, session.look.place()
    path = session.listed[0] if session.listed else here.path if here else sources.layout.main
    count = _PAGE
    if span := re.fullmatch(r"(?:(.+):)?([0-9]{1,9})\s*,\s*([0-9]{1,9})", text):
        path = sources.find(span[1]).path if span[1] else path
        first, count = int(span[2]), int(span[3]) - int(span[2]) + 1
    elif text == "-":
        first = (
            session.listed[1] - _PAGE if session.listed else here.line - _PAGE // 2 if here else 1
        ) - _PAGE
    elif text not in ("", "."):
        name, what = split_location(text)
        if what.isdecimal():
            path, first = sources.find(name).path if name else path, int(what) - _PAGE // 2
        elif text.endswith(".py"):
            path, first = sources.find(text).path, 1
        else:
            place = sources.locate(text)[0][0]
            path, first = place.path, place.line - _PAGE // 2
    elif session.listed and not text:
        first = session.listed[1]
    else:
        path, first = (here.path, here.line - _PAGE // 2) if here else (path, 1)
    source, first = sources.read(path), max(first, 1)
    lines = source.lines[first - 1 : first - 1 + max(count, 0)]
    if not lines:
        raise CommandError(f"there is nothing to show there: {source.short} has {len(source.lines)} lines")
    session.listed = path, first + len(lines)
    marked = tuple(p.line for entry in session.engine.breakpoints for p in entry.places if p.path == path)
    session.emit(
        Listing(source.short, path, first, lines, here.line if here and here.path == path else None, marked)
    )


@command("why [PID]", "Looking", completes="pid")
def why(session: Session, text: str) -> None:
    """Explain a thread's wait as a chain of who waits for whom, with any cycle marked.

    For a channel it tells who last took from it and who last replied to it.
    """
    session.emit(session.look.why(text or None))


def _nodes(session: Session, text: str) -> tuple[NodeInfo, ...]:
    if text == "all":
        return session.look.nodes(limit=40).nodes
    return (session.look.node(number(text, "a node", default=session.engine.focus.node)),)


@command("info stack [N | all]", "Looking", "info s")
def info_stack(session: Session, text: str) -> None:
    """Show a node's shared stack, top thread first."""
    for info in _nodes(session, text):
        session.emit(info.stack)


@command("info heap [N | all]", "Looking")
def info_heap(session: Session, text: str) -> None:
    """Show a node's spilled threads, oldest first, and what each waits for."""
    for info in _nodes(session, text):
        session.emit(info.heap)


@command("info queues [N | all]", "Looking")
def info_queues(session: Session, text: str) -> None:
    """Show a node's incoming messages, held objects, ready threads, timers and mailboxes."""
    for info in _nodes(session, text):
        session.emit(info.queues)


@command("info threads [N]", "Looking", "info t")
def info_threads(session: Session, text: str) -> None:
    """List the threads of every node, grouped by place and wait, with N of each group."""
    session.emit(session.look.threads(each=min(number(text, "the count", default=3, least=1), _MAX_APPLIED)))


@command("info nodes", "Looking")
def info_nodes(session: Session, text: str) -> None:
    """List the nodes, and how much each holds."""
    no_argument(text, "info nodes")
    session.emit(session.look.nodes(limit=1))


@command("info objects", "Looking")
def info_objects(session: Session, text: str) -> None:
    """List the concurrent objects, with their fields, holders and queues."""
    no_argument(text, "info objects")
    session.emit(session.look.objects())


@command("info locals", "Looking")
def info_locals(session: Session, text: str) -> None:
    """Show the variables of the selected frame."""
    no_argument(text, "info locals")
    session.emit(Variables(session.look.variables()))


@command("info args", "Looking")
def info_args(session: Session, text: str) -> None:
    """Show the arguments of the selected frame."""
    no_argument(text, "info args")
    session.emit(Variables(session.look.variables(scope="args")))


@command("info pid [PID | EXPR]", "Looking", completes="pid")
def info_pid(session: Session, text: str) -> None:
    """Show a pid's fields, its bytes in Erlang's format, and whether it is alive, dead or stale."""
    session.emit(session.look.pid(need(text or session.engine.focus.thread or "", "info pid")))


@command("info timeline [N]", "Looking")
def info_timeline(session: Session, text: str) -> None:
    """Show the last N events, with the numbers that `goto` takes."""
    for happening in session.look.timeline(number(text, "the count", default=20, least=1)):
        session.emit(replace(happening, text=f"#{happening.index} {happening.text}"))

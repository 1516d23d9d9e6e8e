"""Commands for breakpoints, catchpoints and watchpoints."""

from __future__ import annotations

import ast
import inspect
import os
import re
from dataclasses import replace
from typing import Any

from ..engine.breakpoints import check_expression
from ..pids import THREAD_WORD, as_typed, is_pid, pid_or_name
from ..records import Breakpoint, Breakpoints, CommandError
from ..source.locations import split_location
from .catchable import CATCHABLE, event_list
from .context import Context
from .table import command, need, number, split_word

_HEADER = "# stdb breakpoints"
_LAST_FILTER = re.compile(rf"(?:^|\s)(thread|node)\s+({THREAD_WORD})\s*$")
_QUOTED_OR_IF = re.compile(r"""(?:^|(?<=thread\s))\s*(["']).*?\1|(?:^|\s)(?P<word>if)(?:\s|(?=\()|$)""")


def _filters(text: str, conditions: bool = True) -> tuple[str, dict[str, Any]]:
    """Split `WHAT [thread THREAD] [node N] [if CONDITION]`."""
    fields: dict[str, Any] = {}
    match = next((match for match in _QUOTED_OR_IF.finditer(text) if match["word"]), None)
    if match and conditions:
        text, fields["condition"] = text[: match.start()], text[match.end() :].strip()
    while (match := _LAST_FILTER.search(text)) and match[1] not in fields:
        fields[match[1]] = pid_or_name(match[2]) if match[1] == "thread" else number(match[2], "a node")
        text = text[: match.start()]
    return text.strip(), fields


def _add(session: Context, entry: Breakpoint) -> None:
    name = entry.thread if entry.thread and not is_pid(entry.thread) else None
    added = session.engine.breakpoints.add(entry)
    if name and session.engine.alive and not session.queries.named(name):
        session.say(f"No thread is named {as_typed(name)} yet.")
    session.emit(added)


def _add_at(session: Context, location: str, entry: Breakpoint) -> None:
    here = session.queries.place()
    if not location and here is None:
        raise CommandError("there is no current line: name a location")
    if here is not None and re.fullmatch(r"([+-][0-9]{1,9})?", location):
        location = f"{here.path}:{max(here.line + int(location or 0), 0)}"
    current = session.listed[0] if session.listed else here.path if here else None
    places, remark = session.engine.sources.locate(location, current)
    if split_location(location)[1].isdecimal():
        location = f"{places[0].file}:{places[0].line}"
    if remark:
        session.say(remark)
    _add(session, replace(entry, what=location, places=places))


@command(
    "break [LOCATION] [thread THREAD] [node N] [if CONDITION]", "Breakpoints", "b", "br", completes="location"
)
def break_(session: Context, text: str) -> None:
    """Stop any thread, on any node, that reaches a location.

    A location is LINE, FILE:LINE, FUNCTION, FILE:FUNCTION or MODULE.FUNCTION, imported yet or not;
    +N and -N count from the current line. A line on which no statement starts moves to one.
    THREAD is a pid, or a name, which need not exist yet: then it stops every thread of that name.
    A condition that raises stops the program and shows the error.
    """
    location, fields = _filters(text)
    _add_at(session, location, Breakpoint(0, "break", "", **fields))


@command(
    "tbreak [LOCATION] [thread THREAD] [node N] [if CONDITION]", "Breakpoints", "tb", completes="location"
)
def tbreak(session: Context, text: str) -> None:
    """Like break, but deleted when it has stopped the program once."""
    location, fields = _filters(text)
    _add_at(session, location, Breakpoint(0, "break", "", temporary=True, **fields))


@command('dprintf LOCATION,"FORMAT"[,EXPR...]', "Breakpoints", completes="location")
def dprintf(session: Context, text: str) -> None:
    """Print a line at a location, without stopping.

    With expressions the format takes `%s` and `%d`. An f-string works too: `dprintf 12,f"n is {n}"`.
    """
    match = re.fullmatch(r"""(.+?)[,\s]\s*([fF]?["'].*)""", text)
    if match is None:
        raise CommandError('write `dprintf LOCATION,"FORMAT",EXPR...`')
    check_expression(match[2], "format")
    parsed = ast.parse(match[2], mode="eval").body
    template = match[2]
    if isinstance(parsed, ast.Tuple):
        form, *values = parsed.elts
        template = ast.unparse(ast.BinOp(form, ast.Mod(), ast.Tuple(values)))
    location, fields = _filters(match[1].rstrip(", "), conditions=False)
    _add_at(session, location, Breakpoint(0, "dprintf", "", template=template, **fields))


@command("catch EVENT [thread THREAD] [node N] [if CONDITION]", "Breakpoints", completes=tuple(CATCHABLE))
def catch(session: Context, text: str) -> None:
    """Stop at an event of the runtime, or at an exception.

    A condition sees the variables of the thread's frame, and where those leave a name free, the event's.
    `catch throw NAME` stops only for that exception class and its subclasses.
    """
    _catch(session, text, temporary=False)


catch.__doc__ = "\n".join([inspect.getdoc(catch) or "", "", *event_list()])


@command("tcatch EVENT [thread THREAD] [node N] [if CONDITION]", "Breakpoints", completes=tuple(CATCHABLE))
def tcatch(session: Context, text: str) -> None:
    """Like catch, but deleted when it has stopped the program once."""
    _catch(session, text, temporary=True)


def _catch(session: Context, text: str, temporary: bool) -> None:
    what, fields = _filters(text)
    event, name = split_word(what)
    if event not in CATCHABLE or (name and not (event == "throw" and name.isidentifier())):
        raise CommandError(f"write `catch EVENT`, with one of: {', '.join(CATCHABLE)}")
    entry = Breakpoint(0, "catch", f"{event} {name}".strip(), temporary=temporary, **fields)
    _add(session, entry)


@command("watch EXPR [thread THREAD] [node N] [if CONDITION]", "Breakpoints", completes="expression")
def watch(session: Context, text: str) -> None:
    """Stop when a value changes, and show the old value, the new one and the thread that changed it.

    The expression keeps the variables of the selected frame, so `watch self.balance` sees every thread's
    writes to that object. It is checked at every statement, which is slow.
    """
    engine = session.engine
    expression, fields = _filters(text)
    if " else " in f" {fields.get('condition')} ":
        expression, fields = _filters(text, conditions=False)
    check_expression(need(expression, "watch"), "expression")
    entry = Breakpoint(0, "watch", expression, **fields)
    if engine.alive:
        anchors = engine.ask(
            engine.focus.node, "bind_watch", engine.breakpoints.last + 1, engine.focus, expression
        )
        entry = replace(entry, anchors=anchors)
    _add(session, entry)


def _chosen(session: Context, text: str) -> list[int]:
    """The breakpoints of `1 3 5-7`, or all of them."""
    table = session.engine.breakpoints
    text = text.removeprefix("breakpoints").strip()
    if not text:
        return [entry.number for entry in table]
    chosen = []
    for word in text.replace(",", " ").replace("$bpnum", str(table.last)).split():
        low, dash, high = word.partition("-")
        if dash:
            span = range(number(low, "a breakpoint"), number(high, "a breakpoint") + 1)
            chosen += [entry.number for entry in table if entry.number in span]
        else:
            chosen.append(table[number(word, "a breakpoint")].number)
    return list(dict.fromkeys(chosen))


@command("delete [N...]", "Breakpoints", "d")
def delete(session: Context, text: str) -> None:
    """Delete breakpoints, by number or range, or all of them."""
    for chosen in _chosen(session, text):
        session.engine.breakpoints.remove(chosen)


@command("clear [LOCATION]", "Breakpoints", completes="location")
def clear(session: Context, text: str) -> None:
    """Delete the breakpoints at a location, or at the current line."""
    here, table = session.queries.place(), session.engine.breakpoints
    places, _ = session.engine.sources.locate(
        need(text or str(here.line if here else ""), "clear"), here.path if here else None
    )
    numbers = [entry.number for entry in table if set(entry.places) & set(places)]
    if not numbers:
        raise CommandError(f"there is no breakpoint at {places[0].file}:{places[0].line}")
    for chosen in numbers:
        table.remove(chosen)


@command("enable [once] [N...]", "Breakpoints")
def enable(session: Context, text: str) -> None:
    """Enable breakpoints, or all of them. With `once`, each is deleted when it has stopped the program."""
    word, rest = split_word(text)
    once = {"temporary": True} if word in ("once", "delete") else {}
    for chosen in _chosen(session, rest if once else text):
        session.engine.breakpoints.change(chosen, enabled=True, **once)


@command("disable [N...]", "Breakpoints", "dis")
def disable(session: Context, text: str) -> None:
    """Disable breakpoints, or all of them."""
    for chosen in _chosen(session, text):
        session.engine.breakpoints.change(chosen, enabled=False)


def _numbered(session: Context, text: str) -> tuple[int, str]:
    word, rest = split_word(text)
    table = session.engine.breakpoints
    return table[table.last if word in ("$bpnum", "") else number(word, "a breakpoint")].number, rest


@command("condition N [CONDITION]", "Breakpoints", completes="expression")
def condition(session: Context, text: str) -> None:
    """Set a breakpoint's condition, or remove it. `$bpnum` stands for the newest breakpoint."""
    chosen, rest = _numbered(session, need(text, "condition"))
    session.emit(session.engine.breakpoints.change(chosen, condition=rest or None))


@command("ignore N COUNT", "Breakpoints")
def ignore(session: Context, text: str) -> None:
    """Let a breakpoint's next COUNT hits pass."""
    chosen, rest = _numbered(session, need(text, "ignore"))
    session.emit(session.engine.breakpoints.change(chosen, ignore=number(rest, "the count")))


@command("commands [N] [COMMAND; ...]", "Breakpoints")
def commands(session: Context, text: str) -> None:
    """Give a breakpoint commands to run when it stops the program.

    Put them on this line, or on the lines that follow, up to `end`. A first command `silent` hides the
    stop. One that moves the program ends the list.
    """
    chosen, rest = _numbered(session, text if re.match(r"[0-9$]|$", text) else f"$bpnum {text}")
    if rest:
        lines = (part.strip() for part in re.findall(r"""(?:"[^"]*"|'[^']*'|[^;])+""", rest))
        session.engine.breakpoints.change(chosen, commands=tuple(x for x in lines if x not in ("", "end")))
    else:
        session.collecting = chosen, []


@command("info breakpoints", "Breakpoints", "info b", "info watchpoints")
def info_breakpoints(session: Context, text: str) -> None:
    """List the breakpoints, catchpoints and watchpoints."""
    table = session.engine.breakpoints
    session.emit(Breakpoints(tuple(table[chosen] for chosen in _chosen(session, text))))


@command("save breakpoints FILE", "Breakpoints", completes="path")
def save_breakpoints(session: Context, text: str) -> None:
    """Write the breakpoints as commands, for `source` or `-x`.

    It replaces only a file that it wrote itself. A watch of a frame's variables is left out.
    """
    path = os.path.expanduser(need(text, "save breakpoints").strip("\"'"))
    entries = [entry for entry in session.engine.breakpoints if not entry.needs_frame]
    lines = [_HEADER, *(line for entry in entries for line in _as_commands(entry))]
    try:
        if os.path.isfile(path) and os.path.getsize(path):
            with open(path, encoding="utf-8-sig", errors="replace") as old:
                if old.readline(100).strip() != _HEADER:
                    raise CommandError(f"{path} exists and holds something else: choose another name")
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write("\n".join(lines) + "\n")
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None
    session.say(f"Saved {len(entries)} to {path}.")


def _as_commands(entry: Breakpoint) -> list[str]:
    what = f'"{entry.what}"' if entry.kind in ("break", "dprintf") and " " in entry.what else entry.what
    line = f"{'t' if entry.temporary else ''}{entry.kind} {what}"
    line += f" thread {as_typed(entry.thread)}" if entry.thread else ""
    line += f" node {entry.node}" if entry.node is not None else ""
    lines = [line + (f",{entry.template}" if entry.template else "")]
    lines += [f"condition $bpnum {entry.condition}"] if entry.condition else []
    lines += [f"ignore $bpnum {entry.ignore}"] if entry.ignore else []
    # A block is left as it is, for it may hold a string of several lines. What follows it must line up.
    margin = "" if any("\n" in command for command in entry.commands) else "  "
    lines += ["commands", *(margin + command for command in entry.commands), "end"] if entry.commands else []
    return lines + ([] if entry.enabled else ["disable $bpnum"])

"""Requests that take typed text: the debug console, watches, hovers and completion."""

from __future__ import annotations

import ast
import re
import textwrap

from ....debugger import commands
from ....debugger.commands.reader import is_unfinished
from ....debugger.engine.breakpoints import check_expression
from ....debugger.records import CommandError, Focus
from ....debugger.session import MAX_COMMAND_LENGTH
from ..adapter import Adapter, ConsoleCommand
from ..framing import Json
from ..request import NotStopped, Request
from ..values import describe_result, parse_python
from .table import handles

_WHILE_RUNNING = ("input", "help", "info", "why", "show")
"""With the group of breakpoints, the commands that need no stop."""
_EVALUATING = ("print", "call", "set variable", "whatis")
_MAX_COMPLETED = 1000


@handles("evaluate", while_running=True, supportsEvaluateForHovers=True)
def evaluate(adapter: Adapter, request: Request) -> Json | None:
    text = request.need("expression", str)
    if len(text) > MAX_COMMAND_LENGTH:
        raise CommandError(f"an expression or command has at most {MAX_COMMAND_LENGTH:,} characters")
    if request.get("context", "repl") != "repl":
        if adapter.running:
            raise NotStopped
        check_expression(text := text.strip(), "expression")
        focus = adapter.frame_of(request)
        return describe_result(adapter, adapter.session.queries.evaluate(text, focus, remember=False), focus)
    if adapter.running:
        _run_meanwhile(adapter, request, text.strip())
    else:
        _run(adapter, request, text)
    return None


def _run(adapter: Adapter, request: Request, text: str) -> None:
    session = adapter.session
    # The frame is taken from the editor only when that changes it, so that `up` and `down` last.
    if request.holds("frameId", int) and (focus := adapter.frame_of(request)) != adapter.chosen_frame:
        session.follow_selection(focus)
        adapter.chosen_frame, adapter.chosen_thread = focus, adapter.thread_id(focus)
    scope = session.engine.focus if request.holds("frameId", int) else adapter.frame_of(request)
    adapter.typed = ConsoleCommand(request, scope)
    stop = session.engine.stop
    with session.focused_on(scope):
        done = _run_python(adapter, text)
    if not done:
        session.execute(text)
    if session.reader.pending:
        session.say(session.prompt)
    elif stop is not None and session.engine.stop is stop:
        adapter.client.refresh("variables")


def _run_python(adapter: Adapter, text: str) -> bool:
    """False if the text is a command that evaluates nothing, and is yet to be run."""
    session = adapter.session
    if session.reader.continues(text.partition("\n")[0]):
        session.execute(text)
        return True
    if not session.end_block():  # an editor may not send an empty line, so any other ends a block too
        return True
    # Lines that were copied from a function are all indented.
    python = (textwrap.dedent(text) if text.lstrip("\r\n")[:1].isspace() else text).strip()
    tree, command = parse_python(python), commands.find(python)
    if session.collecting is None and tree and tree.body and _means_python(adapter, python):
        is_expression = len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr)
        session.execute_command(f"print {python}" if is_expression else f"!{python}")
    elif command is None and is_unfinished(python):
        session.execute(f"call {python}")
    elif command is not None and command.name in _EVALUATING:
        session.execute(text)
    else:
        return False
    return True


def _run_meanwhile(adapter: Adapter, request: Request, text: str) -> None:
    command = commands.COMMANDS["commands"] if adapter.session.collecting else commands.find(text)
    if command is None or not (command.group == "Breakpoints" or command.name.split()[0] in _WHILE_RUNNING):
        raise NotStopped
    adapter.typed = ConsoleCommand(request, Focus())
    with adapter.session.focused_on(Focus()):  # the thread of the last stop may have ended
        adapter.session.dispatch(text)
    if command.group == "Breakpoints":
        adapter.session.publish_breakpoints()


def _means_python(adapter: Adapter, text: str) -> bool:
    """Text that could be a command too, such as `n`, is Python if it begins with a variable of the frame."""
    if commands.find(text) in (None, commands.COMMANDS["call"]) and text.split()[0] != "call":
        return True
    if not adapter.session.engine.alive:
        return False
    queries, word = adapter.session.queries, text.split()[0]
    # Functions do not count, or the `run` that every program imports would hide the command.
    return any(
        value.name == word and value.type != "function"
        for value in (*queries.variables(), *queries.variables(scope="globals"))
    )


@handles(
    "completions", while_running=True, supportsCompletionsRequest=True, completionTriggerCharacters=["."]
)
def completions(adapter: Adapter, request: Request) -> Json:
    client, session = adapter.client, adapter.session
    if adapter.running:
        return {"targets": []}
    lines = request.need("text", str).split("\n")
    row = request.get("line", client.first_line) - client.first_line
    units = max(request.count("column") - client.first_column, 0)  # of UTF-16
    line = lines[row] if 0 <= row < len(lines) else ""
    typed = _utf16(line)[: 2 * units].decode("utf-16-le", "ignore")[-_MAX_COMPLETED:]
    with session.focused_on(adapter.frame_of(request)):
        options = session.complete(typed)
        if " " not in typed.strip() or commands.find(typed) in (None, commands.COMMANDS["call"]):
            options += session.complete(f"print {typed}")
    # An option is a whole word, such as `self.balance`, and an editor replaces only the last name in it.
    word = typed.rpartition(" ")[2]
    name = re.split(r"\W", word)[-1]
    length = len(_utf16(name)) // 2
    span = {"start": units - length + client.first_column, "length": length}
    return {"targets": [{"label": o[len(word) - len(name) :], **span} for o in dict.fromkeys(options)]}


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "replace")

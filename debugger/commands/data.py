"""Commands that evaluate Python in a stopped program."""

from __future__ import annotations

import re
from dataclasses import replace

from ..engine.breakpoints import check_expression
from ..records import CommandError
from .context import Context
from .table import command, need, number

_FORMATS = {"x": "hex", "o": "oct", "t": "bin", "d": "int", "c": "chr"}


@command("print EXPR", "Looking", "p", completes="expression")
def print_(session: Context, text: str) -> None:
    """Show the value of an expression in the selected frame, running or spilled.

    It may not call runtime operations, for the debugger never changes the schedule. `print/x` shows a
    number in hexadecimal; /o, /t, /d and /c work as in gdb too.
    """
    if form := re.match(r"/([a-z])\s+(.+)", text, re.DOTALL):
        if form[1] not in _FORMATS:
            raise CommandError(f"a format is one of: {', '.join(f'/{name}' for name in _FORMATS)}")
        value = session.queries.evaluate(f"{_FORMATS[form[1]]}({form[2]})")
        session.emit(replace(value, value=value.value.strip("'")))
    else:
        session.emit(session.queries.evaluate(need(text, "print")))


@command("call STATEMENT", "Looking", completes="expression")
def call(session: Context, text: str) -> None:
    """Run a Python statement in the selected frame.

    `!STATEMENT` is the same. An assignment needs no command: `c = 1` assigns, and never continues.
    Nor does a block, such as `for`, `if`, `def`, `with` or `try`: it ends at an empty line, or at one that is
    not indented. In a command file only the latter ends it. Open brackets and triple quotes go on in the next
    line, after `print` too.
    """
    value = session.queries.evaluate(need(text, "call"))
    if value.name != text:
        session.say(f"{value.name} = {value.value}" if value.name else "Done.")
    elif value.type != "NoneType":
        session.emit(value)


@command("set variable NAME = EXPR", "Looking", "set var", completes="expression")
def set_variable(session: Context, text: str) -> None:
    """Assign to a variable, field or item, as gdb spells it."""
    call(session, need(text, "set variable"))


@command("display [EXPR]", "Looking", completes="expression")
def display(session: Context, text: str) -> None:
    """Show an expression at every stop, or show all such now."""
    shown = list(session.displays)
    if text:
        check_expression(text, "expression")
        shown = [next(session.display_numbers)]
        session.displays[shown[0]] = text
    for chosen in shown:
        session.emit(session.display(chosen))


@command("undisplay [N]", "Looking")
def undisplay(session: Context, text: str) -> None:
    """Stop showing an expression, or all of them."""
    if not text:
        session.displays.clear()
    elif session.displays.pop(number(text, "a display"), None) is None:
        raise CommandError(f"there is no display {text}")

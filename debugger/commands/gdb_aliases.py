"""Commands that users of gdb type from habit, and that are other spellings of ours or cannot apply."""

from __future__ import annotations

from ..records import CommandError
from .context import Context
from .data import display
from .info import info_args
from .stack import frame
from .table import command, need


@command("whatis EXPR", "Looking", "ptype", completes="expression")
def whatis(session: Context, text: str) -> None:
    """Show the type of an expression's value."""
    session.say(session.queries.evaluate(need(text, "whatis")).type)


@command("info display", "Looking")
def info_display(session: Context, text: str) -> None:
    """Show the expressions that are shown at every stop."""
    display(session, "")


@command("info frame", "Looking")
def info_frame(session: Context, text: str) -> None:
    """Show the selected frame and its arguments."""
    frame(session, "")
    info_args(session, "")


@command("info source", "Looking")
def info_source(session: Context, text: str) -> None:
    """Name the selected frame's file."""
    sources, place = session.engine.sources, session.queries.place()
    source = sources.read(place.path if place else sources.layout.main)
    session.say(f"{source.path} has {len(source.lines):,} lines.")


@command("set confirm on|off", "Session", "set pagination", "set height", "set width")
def set_confirm(session: Context, text: str) -> None:
    """Accepted so that gdb's command files run: stdb never asks for confirmation, and never pages."""


@command("jump", "Running", "return")
def jump(session: Context, text: str) -> None:
    """Refused: statements cannot be skipped. Assign to a variable, or go back."""
    raise CommandError("stdb cannot skip statements: assign to a variable, or go back with `reverse-next`")

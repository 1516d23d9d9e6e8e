"""Commands about the session itself: settings, command files, help and leaving."""

from __future__ import annotations

import os
import shlex
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from ..records import CommandError
from .manual import help_text
from .table import command, need, no_argument

if TYPE_CHECKING:
    from ..session import Session

MAX_COMMAND_FILE_BYTES = 16 << 20
_SWITCH = ("on", "off")
_ANSWERS = ("ask", "step", "next")


def _choice(text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise CommandError(f"write one of: {', '.join(choices)}")
    return text


@command("set on-message ask|step|next", "Session", completes=_ANSWERS)
def set_on_message(session: Session, text: str) -> None:
    """Give a standing answer to "trace this request?". The default is ask."""
    session.engine.settings.on_message = _choice(text, _ANSWERS)


@command("set libraries on|off", "Session", completes=_SWITCH)
def set_libraries(session: Session, text: str) -> None:
    """Step into installed libraries, and show their frames. Off, only a file with a breakpoint is shown."""
    session.engine.settings.libraries = _choice(text, _SWITCH) == "on"


@command("set non-stop on|off", "Session", completes=_SWITCH)
def set_non_stop(session: Session, text: str) -> None:
    """On real nodes, let the others run on while one is stopped. Off, a stop halts them all."""
    session.engine.set_non_stop(_choice(text, _SWITCH) == "on")


@command("set history on|off", "Session", completes=_SWITCH)
def set_history(session: Session, text: str) -> None:
    """Keep the checkpoints that going back needs. The default is on."""
    session.engine.settings.history = _choice(text, _SWITCH) == "on"


@command("set repeat-effects on|off", "Session", completes=_SWITCH)
def set_repeat_effects(session: Session, text: str) -> None:
    """Allow going back to write files, use sockets and start processes again, perhaps several times."""
    session.engine.settings.repeat_effects = _choice(text, _SWITCH) == "on"


@command("set args [ARGS]", "Session")
def set_args(session: Session, text: str) -> None:
    """Set the program's arguments for the next run."""
    try:
        session.engine.program = replace(session.engine.program, args=tuple(shlex.split(text)))
    except ValueError as error:
        raise CommandError(f"bad arguments: {error}") from None


@command("show [SETTING]", "Session")
def show(session: Session, text: str) -> None:
    """Show a setting, or all of them."""
    settings = {name.replace("_", "-"): value for name, value in asdict(session.engine.settings).items()}
    settings["args"] = shlex.join(session.engine.program.args)
    for name in [_choice(text, tuple(settings))] if text else settings:
        value = settings[name]
        session.say(f"{name} is {_SWITCH[not value] if isinstance(value, bool) else value or 'empty'}")


@command("source FILE", "Session", completes="path")
def source(session: Session, text: str) -> None:
    """Run the commands in a file, up to the first that fails. Lines that begin with # are comments."""
    path = os.path.expanduser(need(text, "source").strip("\"'"))
    try:
        with open(path, encoding="utf-8-sig") as file:
            content = file.read(MAX_COMMAND_FILE_BYTES + 1)
    except UnicodeDecodeError:
        raise CommandError(f"cannot read {path}: it is not UTF-8 text") from None
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > MAX_COMMAND_FILE_BYTES:
        raise CommandError(f"{path} is over {MAX_COMMAND_FILE_BYTES >> 20} MB, the limit for a command file")
    session.execute_all(content.split("\n"), path)


@command("help [COMMAND]", "Session", "h", "?", completes="command")
def help_(session: Session, text: str) -> None:
    """List the commands, or explain one."""
    session.say(help_text(text))


@command("quit", "Session", "q", "exit")
def quit_(session: Session, text: str) -> None:
    """End the program, and leave."""
    no_argument(text, "quit")
    session.engine.kill()
    session.finished = True

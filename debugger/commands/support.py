"""Commands about the session itself: command files, help and leaving."""

from __future__ import annotations

import os

from ..records import CommandError
from .context import Context
from .help import help_text
from .table import command, need, no_argument

MAX_COMMAND_FILE_BYTES = 16 << 20


@command("source FILE", "Session", completes="path")
def source(session: Context, text: str) -> None:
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
def help_(session: Context, text: str) -> None:
    """List the commands, or explain one."""
    session.say(help_text(text))


@command("quit", "Session", "q", "exit")
def quit_(session: Context, text: str) -> None:
    """End the program, and leave."""
    no_argument(text, "quit")
    session.engine.kill()
    session.finished = True

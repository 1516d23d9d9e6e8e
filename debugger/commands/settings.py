"""Commands that change and show the settings."""

from __future__ import annotations

import shlex
from dataclasses import asdict, replace

from ..records import CommandError
from .context import Context
from .table import command

_SWITCH = ("on", "off")
_ANSWERS = ("ask", "step", "next")


def _choice(text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise CommandError(f"write one of: {', '.join(choices)}")
    return text


@command("set on-message ask|step|next", "Session", completes=_ANSWERS)
def set_on_message(session: Context, text: str) -> None:
    """Give a standing answer to "trace this request?". The default is ask."""
    session.engine.settings.on_message = _choice(text, _ANSWERS)


@command("set libraries on|off", "Session", completes=_SWITCH)
def set_libraries(session: Context, text: str) -> None:
    """Step into installed libraries, and show their frames. Off, only a file with a breakpoint is shown."""
    session.engine.settings.libraries = _choice(text, _SWITCH) == "on"


@command("set non-stop on|off", "Session", completes=_SWITCH)
def set_non_stop(session: Context, text: str) -> None:
    """On real nodes, let the others run on while one is stopped. Off, a stop halts them all."""
    session.engine.set_non_stop(_choice(text, _SWITCH) == "on")


@command("set history on|off", "Session", completes=_SWITCH)
def set_history(session: Context, text: str) -> None:
    """Record inputs and keep checkpoints, which going back needs. It takes hold at the next run."""
    session.engine.settings.history = _choice(text, _SWITCH) == "on"


@command("set args [ARGS]", "Session")
def set_args(session: Context, text: str) -> None:
    """Set the program's arguments for the next run."""
    try:
        session.engine.program = replace(session.engine.program, args=tuple(shlex.split(text)))
    except ValueError as error:
        raise CommandError(f"bad arguments: {error}") from None


@command("show [SETTING]", "Session")
def show(session: Context, text: str) -> None:
    """Show a setting, or all of them."""
    settings = {name.replace("_", "-"): value for name, value in asdict(session.engine.settings).items()}
    settings["args"] = shlex.join(session.engine.program.args)
    for name in [_choice(text, tuple(settings))] if text else settings:
        value = settings[name]
        session.say(f"{name} is {_SWITCH[not value] if isinstance(value, bool) else value or 'empty'}")

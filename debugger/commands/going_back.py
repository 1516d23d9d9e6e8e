"""Commands that follow a cause back, and that leave the past."""

from __future__ import annotations

from ..records import CommandError
from .context import Context
from .table import command, no_argument


@command("reverse-follow", "Going back", "rfo", repeats=True)
def reverse_follow(session: Context, text: str) -> None:
    """Go back to the line that last started, woke, cancelled or sent to the selected thread."""
    no_argument(text, "reverse-follow")
    session.report(session.history.go_back("follow"))


@command("present", "Going back")
def present(session: Context, text: str) -> None:
    """Leave the past, and return to where the program is waiting."""
    no_argument(text, "present")
    if not session.engine.in_past:
        raise CommandError("this is the present")
    session.report(session.engine.return_to_present())

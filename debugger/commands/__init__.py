"""The command table. To add a command, write a function under `@command` in one of these modules."""

from . import breaking, gdb_aliases, general, inspecting, moving  # noqa: F401 (importing registers their commands)
from .completion import complete
from .manual import reference
from .table import COMMANDS, Command, find, parse

__all__ = ["COMMANDS", "Command", "complete", "find", "parse", "reference"]

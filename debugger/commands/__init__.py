"""The command table. To add a command, write a function under `@command` in one of these modules."""

# Importing a module registers its commands, and the help lists them in this order.
from . import execution, going_back, breakpoints, data, stack, listing  # noqa: F401, I001
from . import info, settings, saving, support, gdb_aliases  # noqa: F401
from .completion import complete
from .help import reference
from .table import COMMANDS, Command, find, parse

__all__ = ["COMMANDS", "Command", "complete", "find", "parse", "reference"]

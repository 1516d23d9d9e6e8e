"""`sqlite3`, whose C library reads and writes its files unseen. A copy has an empty database in memory."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..runtimes.patches import Patches
from .call_kinds import WRITE, Arguments, Keywords, Kind

_kept: list[Any] = []
"""In a copy. Freeing a connection or a cursor that it has inherited would have SQLite go to its files."""


def _keep(args: Arguments) -> None:
    if not _kept or _kept[-1] is not args[0]:
        _kept.append(args[0])


def _connect_to_memory(saved: None, original: Callable[..., None], args: Arguments, named: Keywords) -> None:
    if len(args) > 1:
        original(args[0], ":memory:", *args[2:], **named)
    else:
        original(args[0], **named | {"database": ":memory:"})


def _use_up_parameters(args: Arguments) -> None:
    """They may come from a generator of the program."""
    _keep(args)
    deque(args[2], maxlen=0)


def _save_rows(result: Any, args: Arguments, named: Keywords) -> Any:
    """`sqlite3.Row` is the one factory that is none of the program's code."""
    factory = args[0].row_factory
    if factory is None or not result:
        return None, result
    if factory is not sys.modules["_sqlite3"].Row:
        raise ValueError("a row from a row_factory other than sqlite3.Row")
    if type(result) is list:
        return result[0].keys(), [tuple(row) for row in result]
    return result.keys(), tuple(result)


def _restore_rows(saved: Any, *_: object) -> Any:
    names, rows = saved
    if names is None:
        return rows
    # A row takes its names from a cursor.
    sqlite = sys.modules["_sqlite3"]
    columns = ", ".join('null as "{}"'.format(name.replace('"', '""')) for name in names)
    connection = sqlite.Connection(":memory:")
    cursor = connection.cursor().execute(f"select {columns}")
    made = [sqlite.Row(cursor, row) for row in rows] if type(rows) is list else sqlite.Row(cursor, rows)
    connection.close()
    return made


CONNECT = Kind(is_effect=True, restore=_connect_to_memory, holds="a SQLite connection")
STATE = Kind(prepare=_keep)
CHANGE = replace(STATE, is_effect=True)
EXECUTE = replace(
    WRITE, prepare=_keep, save=lambda *_: None, restore=lambda saved, original, args, named: args[0]
)
EXECUTE_MANY = replace(EXECUTE, prepare=_use_up_parameters)
FETCH = replace(CHANGE, save=_save_rows, restore=_restore_rows)

CALLBACKS = (
    "create_function create_aggregate create_window_function create_collation set_authorizer "
    "set_progress_handler set_trace_callback"
)
"""After one of these, SQLite may run the program's code inside a call that a copy would skip."""
UNRECORDED = "backup blobopen serialize deserialize"


def route_shortcuts(sqlite: Any, patches: Patches, record: Callable[[str, Kind, Any], Any]) -> None:
    """`Connection.execute` and its like make a cursor and go straight to its C code."""

    def restore(saved: None, original: object, args: Arguments, named: Keywords) -> Any:
        return sqlite.Connection.cursor(args[0])

    for name, kind in ("execute", EXECUTE), ("executescript", EXECUTE), ("executemany", EXECUTE_MANY):
        original = vars(sqlite.Connection)[name]
        patches.set(
            sqlite.Connection, name, record(f"Connection.{name}", replace(kind, restore=restore), original)
        )

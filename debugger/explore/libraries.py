"""Telling the modules that a run imports anew, the user's, from those that are imported once."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from glob import escape, glob
from importlib import import_module
from importlib.util import find_spec
from itertools import islice

from ..source.places import PACKAGE, is_program


def newest_modules(count: int) -> dict[str, str]:
    """The file or folder of each of the modules that were imported last, oldest first."""
    newest = list(islice(reversed(sys.modules.items()), max(count, 0)))
    return {name: _origin(module) for name, module in reversed(newest) if name != "__main__"}


def _origin(module: object) -> str:
    where = getattr(module, "__dict__", {})
    return str(where.get("__file__") or next(iter(where.get("__path__", ())), "<frozen >"))


def is_users(name: str, origin: str) -> bool:
    return is_program(origin) and not any(name.partition(".")[0] in _installed_in(f) for f in _roots(origin))


def is_third_party(name: str, origin: str) -> bool:
    return name.partition(".")[0] not in sys.stdlib_module_names and not origin.startswith(PACKAGE)


def _roots(origin: str) -> list[str]:
    return [folder for folder in sys.path if origin.startswith(os.path.join(folder, ""))]


@cache
def _installed_in(folder: str) -> frozenset[str]:
    """The top-level names that pip has put in a folder of any name, as with `--target`."""
    names: set[str] = set()
    for record in glob(os.path.join(escape(folder), "*.dist-info", "RECORD")):
        with open(record, encoding="utf-8", errors="replace") as file:
            names.update(line.partition("/")[0].partition(".")[0] for line in file)
    return frozenset(names)


def preload(libraries: Mapping[str, str]) -> None:
    """Import those that this process finds where a run found them, so that its forks need not."""
    for name, origin in libraries.items():
        with suppress(Exception):
            if (parent := name.rpartition(".")[0]) and parent not in sys.modules:
                continue
            if name not in sys.modules and getattr(find_spec(name), "origin", None) == origin:
                import_module(name)

"""Where a file is, whose it is, and what to call it."""

from __future__ import annotations

import os
import sys
import zipimport
from collections.abc import Iterable
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder

_STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
_INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


def is_installed(path: str) -> bool:
    """Whether a real path is in the standard library or an installed package."""
    return path.startswith(_STANDARD_LIBRARY) or any(part in path for part in _INSTALLED)


def is_stored(path: str) -> bool:
    """Whether a path is that of a file, on disk or in a zip archive."""
    try:
        return os.path.isfile(path) or _read_zipped(path) is not None
    except (OSError, ValueError):
        return False


def read_stored(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except NotADirectoryError:
        return _read_zipped(path)


def _read_zipped(path: str) -> bytes:
    archive = os.path.dirname(path)
    while archive != os.path.dirname(archive) and not os.path.exists(archive):
        archive = os.path.dirname(archive)
    try:
        return _open_archive(archive, os.stat(archive).st_mtime_ns).get_data(path)
    except (ImportError, EOFError) as error:
        raise OSError(str(error)) from None


@lru_cache(maxsize=16)
def _open_archive(path: str, modified: int) -> zipimport.zipimporter:
    archive = zipimport.zipimporter(path)
    archive.invalidate_caches()
    return archive


class Layout:
    """Tells the program's files from those of installed libraries."""

    def __init__(self, main: str, is_module: bool, cwd: str) -> None:
        self.main = os.path.realpath(main)
        self.folder = os.path.realpath(cwd) if is_module else os.path.dirname(self.main)
        """Where the program's imports look first."""
        is_package = is_module and os.path.basename(main) == "__main__.py"
        self._own = os.path.dirname(self.main) + os.sep if is_package else self.main

    def is_library(self, path: str) -> bool:
        return is_installed(path) and not path.startswith(self._own)

    def short(self, path: str) -> str:
        return path.removeprefix(self.folder + os.sep)


def find_module(name: str, first: str, extra: Iterable[str] = ()) -> ModuleSpec | None:
    """Find a module without importing its packages."""
    folders: list[str] | None = [first, *extra, *sys.path]
    spec = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders) if folders and part else None
        if spec is None:
            return None
        # A namespace package's own list is lazy, and asks for a parent that has not been imported.
        locations = spec.submodule_search_locations
        folders = None if locations is None else list(getattr(locations, "_path", locations))
    return spec

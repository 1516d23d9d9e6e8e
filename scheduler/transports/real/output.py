"""Buffered output, which must leave a node before what follows from it happens on another."""

import gc
import io
import sys
import weakref
from collections.abc import Iterable
from itertools import compress
from typing import IO, Any, cast

_BUFFERED = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom
_UNUSABLE = AttributeError, OSError, RuntimeError, ValueError
"""A missing, broken, busy or closed file is for the program's own next use to report."""
_is_file_type = io.IOBase.__base__.__subclasscheck__  # type: ignore[union-attr]
"""Of the plain class beneath the abstract one: it is quick, and runs no code of the program."""

_shared: list[weakref.ref[IO[Any]]] = []


def flush(file: IO[Any] | None) -> None:
    try:
        file.flush()  # type: ignore[union-attr]
    except _UNUSABLE:
        pass


def flush_output() -> None:
    """Flush the standard streams, and the files that every node has open."""
    try:  # in line, since every message pays for it
        sys.stdout.flush()
        sys.stderr.flush()
    except _UNUSABLE:
        flush(sys.stderr)
    for file in _shared:
        flush(file())


def all_objects() -> list[Any]:
    """Every object that the collector knows, even if the program has frozen it, as one does before a fork."""
    objects = gc.get_objects()
    # Python 3.12 freezes a few objects itself, but only the program's freeze hides this list.
    if not gc.get_freeze_count() or id(sys.meta_path) in map(id, objects):
        return objects
    gc.unfreeze()
    try:
        return gc.get_objects()
    finally:
        gc.freeze()


def open_files(objects: list[Any]) -> list[IO[Any]]:
    """Those that may hold bytes which the system has not been given."""
    files = compress(objects, map(_is_file_type, map(type, objects)))
    return [file for file in files if issubclass(type(file), _BUFFERED)]


def flush_every_file() -> None:
    for file in open_files(all_objects()):
        flush(file)


class ordered_output:
    """Inside this block `flush_output` covers the plain `files`, and standard output is written line by line.

    So nodes do not tear each other's lines, and a lost node keeps none.
    """

    def __init__(self, files: Iterable[IO[Any]]) -> None:
        self._files = [weakref.ref(file) for file in files if _is_plain(file) and not _is_standard(file)]
        self._stream: io.TextIOWrapper | None = None

    def __enter__(self) -> None:
        _shared.extend(self._files)
        stream = sys.stdout
        if isinstance(stream, io.TextIOWrapper) and not stream.closed and not stream.line_buffering:
            self._stream = stream
            stream.reconfigure(line_buffering=True)

    def __exit__(self, *details: object) -> None:
        ours = set(map(id, self._files))
        _shared[:] = [file for file in _shared if id(file) not in ours]
        if self._stream is not None and not self._stream.closed:
            self._stream.reconfigure(line_buffering=False)


def _is_plain(file: Any) -> bool:
    """Whether a flush only hands over what was written. A compressor would add bytes of its own."""
    try:
        buffer = file.buffer if isinstance(file, io.TextIOWrapper) else file
        return (
            isinstance(buffer, _BUFFERED)
            and isinstance(cast(Any, buffer).raw, io.FileIO)
            and buffer.writable()
        )
    except _UNUSABLE:
        return False


def _is_standard(file: object) -> bool:
    return any(
        file is stream or file is getattr(stream, "buffer", None) for stream in (sys.stdout, sys.stderr)
    )

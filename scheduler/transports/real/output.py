"""Buffered output, which must leave a node before what follows from it happens on another."""

import gc
import io
import sys
import weakref
from collections.abc import Iterable
from typing import IO, Any

_BUFFERED = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom
_FROZEN_BY_PYTHON = gc.get_freeze_count()

_shared: list[weakref.ref[IO[Any]]] = []


def flush(file: IO[Any] | None) -> None:
    try:
        file.flush()  # type: ignore[union-attr]
    except (AttributeError, OSError, RuntimeError, ValueError):
        pass  # a missing, broken, busy or closed file is for the program's own next use to report


def flush_output() -> None:
    """Flush the standard streams, and the files that every node has open."""
    flush(sys.stdout)
    flush(sys.stderr)
    for file in _shared:
        flush(file())


def all_objects() -> list[Any]:
    """Every object that the collector knows, even if the program has frozen it, as one does before a fork."""
    if gc.get_freeze_count() <= _FROZEN_BY_PYTHON:
        return gc.get_objects()
    gc.unfreeze()
    try:
        return gc.get_objects()
    finally:
        gc.freeze()


def open_files(objects: Iterable[Any]) -> list[IO[Any]]:
    """Those that may hold bytes which the system has not been given."""
    return [each for each in objects if issubclass(type(each), _BUFFERED)]


def flush_every_file() -> None:
    for file in open_files(all_objects()):
        flush(file)


class ordered_output:
    """Inside this block `flush_output` covers `files`, and standard output is written line by line.

    So nodes do not tear each other's lines, and a lost node keeps none.
    """

    def __init__(self, files: Iterable[IO[Any]] = ()) -> None:
        self._files = [weakref.ref(file) for file in files if not any(file is std for std in _standard())]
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


def _standard() -> list[object]:
    return [part for stream in (sys.stdout, sys.stderr) for part in (stream, getattr(stream, "buffer", None))]

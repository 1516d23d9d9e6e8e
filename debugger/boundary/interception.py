"""Putting the recorder in the way of the program's calls, as it imports the modules that have them."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial, wraps
from types import BuiltinFunctionType
from typing import Any

from ..import_hooks import when_imported
from ..runtimes.patches import hide_frame
from ..source.places import is_debuggers_function
from . import databases, folders, recorded_calls
from .call_kinds import Kind
from .handlers import SignalHandler
from .jobs import Offloading
from .ordering import hash_by_age
from .recorder import Recorder
from .stand_ins import StandIns

_importer: Any = sys.modules["_frozen_importlib_external"]
_SIMULATION = __name__.replace("boundary.interception", "runtimes.asyncio.simulation.run")
_UTCNOW = (
    "datetime.datetime.utcnow() is deprecated and scheduled for removal in a future version. Use "
    "timezone-aware objects to represent datetimes in UTC: datetime.datetime.now(datetime.UTC)."
)


def _around(original: Callable[..., Any], before: Callable[..., object]) -> Callable[..., Any]:
    @wraps(original)
    def call(*args: Any, **named: Any) -> Any:
        try:
            before(*args)
            return original(*args, **named)
        except BaseException as error:
            hide_frame(error)
            raise

    return call


class Interception:
    def __init__(self, recorder: Recorder, offloading: Offloading) -> None:
        self._recorder, self._offloading = recorder, offloading
        self._stand_ins = StandIns()
        self._patches = self._stand_ins.patches
        self.has_forked = False
        self.on_listening: Callable[[str, bool], None] = lambda means, is_listening: None
        """The program gains, or gives up, a means to hear of the agent's own signal."""

    def beneath_runtimes(self) -> None:
        """The patches that a runtime's own must wrap."""
        patches, offloading = self._patches, self._offloading
        patches.on_import("asyncio", lambda module: offloading.patch_asyncio(module, patches))
        patches.on_import("asyncio", lambda module: hash_by_age(module, patches))
        patches.on_import("concurrent.futures.thread", lambda module: offloading.patch_pool(module, patches))
        when_imported(_SIMULATION, lambda _: offloading.leave_to_schedule())

    def above_runtimes(self, on_end: Callable[[], None]) -> None:
        """`on_end` is called before the process ends with no clearing up."""
        put, patches = self._stand_ins.put, self._patches
        patches.on_import("threading", lambda module: self._offloading.patch_threading(module, patches))
        for module, owner, kind, names in recorded_calls.ROWS:
            self._on_import(module, owner, names, partial(self._recording, kind))
        for module, owner, names, reason in recorded_calls.UNRECORDABLE:
            self._on_import(module, owner, names, partial(self._refusing, reason))
        self._on_import(
            "posix", "", recorded_calls.ENDINGS, lambda name, original: _around(original, lambda *_: on_end())
        )
        put(folders.SCAN_TYPE, "__next__", partial(self._recording, folders.NEXT_ENTRY, "scandir"))
        folders.ScandirIterator.__next__ = folders.SCAN_TYPE.__next__  # type: ignore[attr-defined]
        when_imported("_sqlite3", self._patch_sqlite)
        when_imported("_signal", self._patch_signals)
        when_imported("_datetime", self._patch_utcnow)
        put(_importer.SourceFileLoader, "path_stats", self._noting_source)
        put(_importer.ExtensionFileLoader, "exec_module", self._loading_extension)
        self._stand_ins.rebind()
        os.register_at_fork(before=self._note_fork)

    def _on_import(self, module: str, owner: str, names: str, make: Callable[[str, Any], Any]) -> None:
        def patch(found: Any) -> None:
            origin = getattr(found.__spec__, "origin", None) or ""
            if origin.endswith(".py") and not hasattr(found, "Popen"):  # a file of the program's, so named
                return
            target = getattr(found, owner, None) if owner else found
            if type(target) is BuiltinFunctionType:  # `select.poll` makes objects of a class with no name
                target = type(target())
            title = owner or ("os" if module == "posix" else module.lstrip("_"))
            for name in names.split() if target is not None else ():
                self._stand_ins.put(target, name, partial(make, f"{title}.{name}"))

        when_imported(module, patch)

    def _recording(self, kind: Kind, name: str, original: Any) -> Any:
        return self._recorder.wrap(name, kind, original)

    def _refuse(self, reason: str, *args: object) -> None:
        self._offloading.has_begun()
        if self._recorder.tape() is not None or self._recorder.is_replaying:
            self._recorder.gap(reason)

    def _refusing(self, reason: str, name: str, original: Any) -> Any:
        return _around(original, partial(self._refuse, reason))

    def _note_fork(self) -> None:
        self.has_forked = True
        self._refuse("the program forked")

    def _patch_sqlite(self, sqlite: Any) -> None:
        databases.route_shortcuts(sqlite, self._patches, self._recorder.wrap)
        self._on_import(
            "_sqlite3",
            "Connection",
            databases.UNRECORDED,
            partial(self._refusing, "SQLite moved data unseen"),
        )

        def forbid(*args: object) -> None:
            self._recorder.forbid("SQLite may call a function that the program gave it")

        for name in databases.CALLBACKS.split():
            self._stand_ins.put(sqlite.Connection, name, lambda original: _around(original, forbid))

    def _admit_handler(self) -> bool:
        if not self._recorder.is_replaying:
            self._recorder.gap("a signal handler ran", self._recorder.main)
        return not self._recorder.is_replaying

    def _patch_signals(self, signals: Any) -> None:
        def plain(handler: Any) -> Any:
            return handler.handler if type(handler) is SignalHandler else handler

        def setting(original: Any) -> Any:
            def set_handler(number: int, handler: Any, /) -> Any:
                # One of the debugger's only looks, as a replay does for a spin.
                is_given = handler is signals.default_int_handler or is_debuggers_function(handler)
                is_programs = callable(handler) and not is_given
                try:
                    if number == signals.SIGIO:
                        self.on_listening("a handler", True)
                    return plain(
                        original(
                            number, SignalHandler(handler, self._admit_handler) if is_programs else handler
                        )
                    )
                except BaseException as error:
                    hide_frame(error)
                    raise

            return set_handler

        def waking(descriptor: object = -1, *_: object) -> None:
            self.on_listening("a wake-up descriptor", descriptor != -1)

        self._stand_ins.put(signals, "signal", setting)
        self._stand_ins.put(signals, "set_wakeup_fd", lambda original: _around(original, waking))
        self._stand_ins.put(signals, "getsignal", lambda original: lambda number, /: plain(original(number)))

    def _patch_utcnow(self, module: Any) -> None:
        """From Python 3.12 it warns, and the warning must name the caller's line, not the recorder's."""

        def utcnow(cls: Any) -> Any:
            if sys.version_info >= (3, 12):
                sys.modules["_warnings"].warn(_UTCNOW, DeprecationWarning, 2)
            now = vars(module.datetime)["now"].__get__(None, cls)(module.timezone.utc)
            return cls(*self._recorder.exchange("datetime.utcnow", (*now.timetuple()[:6], now.microsecond)))

        self._stand_ins.put(module.datetime, "utcnow", lambda _: utcnow)

    def _noting_source(self, original: Any) -> Any:
        return _around(original, lambda loader, path: self._recorder.imported(str(path)))

    def _loading_extension(self, original: Any) -> Any:
        """time-machine writes into the C structures of the functions of `time` and `datetime`."""

        def with_originals(function: Any, *args: Any) -> Any:
            with self._stand_ins.taken_out():
                return function(*args)

        def exec_module(loader: Any, module: Any) -> None:
            try:
                if getattr(module, "__name__", "") != "_time_machine":
                    return original(loader, module)  # type: ignore[no-any-return]
            except BaseException as error:
                hide_frame(error)
                raise
            with_originals(original, loader, module)
            for name in {"patch", "patch_if_needed", "unpatch"} & vars(module).keys():
                setattr(module, name, partial(with_originals, getattr(module, name)))
            return None

        return exec_module

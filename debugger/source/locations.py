"""The program's source files as the engine sees them, and turning a typed location into places."""

from __future__ import annotations

import difflib
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import Any

from ..protocol import Program
from ..records import CommandError, Frame, Record
from .files import Layout, find_module, is_installed, is_stored
from .inheritance import inherited
from .statements import Scope
from .texts import Source, Texts

_MAX_SEARCHED = 500
_LOCATION_FORMS = "write LINE, FILE:LINE, FUNCTION, FILE:FUNCTION or MODULE.FUNCTION"


class Sources:
    """What is shown is what runs: the text that the program has loaded, or else the one that it would."""

    def __init__(self, program: Program, ask: Callable[..., Any], emit: Callable[[Record], None]) -> None:
        """`ask` puts one of `SourceRequests` to the agent, and gives None if the program is not running."""
        self._cwd = os.path.abspath(program.cwd or ".")
        entries = filter(None, program.env.get("PYTHONPATH", "").split(os.pathsep))
        self._python_path = [os.path.join(self._cwd, entry) for entry in entries]
        self._import_path: list[str] = []  # the program's own, as it last told it
        self._ask = ask
        main = os.path.join(self._cwd, program.target)
        if program.module:
            main = self._module_file(f"{program.target}.__main__", self._cwd) or ""
            main = main or self._module_file(program.target, self._cwd) or ""
            if not main:
                raise CommandError(f"there is no module named {program.target}")
            main = (is_installed(main) and self._served_module(program.args)) or main
        elif (spec := PathFinder.find_spec("__main__", [main])) is not None and spec.origin:
            main = spec.origin  # of a folder or zip archive
        self.layout = Layout(main, program.module, self._cwd)
        self._texts = Texts(self.layout, lambda path: self._ask_agent("loaded_text", path), emit)

    def _served_module(self, args: Iterable[str]) -> str | None:
        """In `-m uvicorn shop:app` the program is `shop`, and the server is one of its libraries."""
        names = (found[1] for word in args if (found := re.fullmatch(r"([\w.]+):[\w.()]+", word)))
        files = (self._module_file(name, self._cwd) for name in names)
        return next((file for file in files if file and not is_installed(file)), None)

    def _ask_agent(self, request: str, *args: object) -> Any:
        with suppress(CommandError):  # its process has died
            return self._ask(request, *args)
        return None

    def forget(self) -> None:
        self._texts.forget()

    def read(self, path: str) -> Source:
        return self._texts.read(path)

    def outdated(self) -> list[str]:
        """The files whose breakpoints must be located again: they were edited before they were loaded."""
        return self._texts.outdated()

    def line(self, path: str | None, number: int | None) -> str | None:
        try:
            return self.read(path).lines[number - 1] if path and number else None
        except (CommandError, IndexError):
            return None

    def program_files(self) -> list[str]:
        """The main file, what it imports of the program's own, and whatever else has been loaded."""
        found = [self.layout.main]
        self._import_path = self._ask_agent("import_path") or self._import_path
        PathFinder.invalidate_caches()
        for path in found:
            try:
                imports = dict.fromkeys(self.read(path).statements.imports)
            except CommandError:
                continue
            for name, dots in imports:
                folder = os.path.normpath(os.path.join(path, *[".."] * dots)) if dots else self.layout.folder
                imported = None if name.startswith("stackthreads") else self._module_file(name, folder)
                if imported and imported not in found and not self.layout.is_library(imported):
                    found += [imported][: _MAX_SEARCHED - len(found)]
        return list(dict.fromkeys([*found, *(self._ask_agent("loaded_files") or self._texts.generated())]))

    def function_names(self) -> list[str]:
        scopes = (
            s for source in self._parsed(self.program_files()) for s in source.statements.scopes.values()
        )
        return [scope.name.replace(".<locals>", "") for scope in scopes if scope.is_function]

    def find(self, name: str) -> Source:
        """The file that a user means by a path, the end of one, or a module's name."""
        if "\0" in name:
            raise CommandError("a file's name cannot hold a NUL character")
        for folder in self.layout.folder, self._cwd:
            if is_stored(path := os.path.join(folder, os.path.expanduser(name))):
                return self.read(os.path.realpath(path))
        with suppress(CommandError):
            return self.read(name)  # generated code, or a file that has gone
        matches = [path for path in self.program_files() if path.endswith(os.sep + name)]
        if len(matches) > 1:
            raise CommandError(f"{name} could be {' or '.join(map(self.layout.short, matches))}")
        module = name.removesuffix(".py").replace(os.sep, ".")
        if found := next(iter(matches), None) or self._module_file(module, self.layout.folder):
            return self.read(found)
        raise CommandError(f"there is no source file named {name}")

    def locate(self, text: str, current: str | None = None) -> tuple[tuple[Frame, ...], str | None]:
        """The statements that a location means, and a remark if a line had to move to reach one."""
        name, what = split_location(text)
        if what.isdecimal():
            source = self.find(name) if name else self.read(current or self.layout.main)
            return _at_line(source, int(what))
        if not all(part.isidentifier() or part == "<locals>" for part in what.split(".")):
            raise CommandError(f"{text!r} is not a location: {_LOCATION_FORMS}")
        for scopes in self._functions(name, what):
            places = tuple(source.place(first) for source, scope in scopes if (first := scope.first()))
            if places:
                return places, None
            if scopes:
                raise CommandError(f"{what} has no statement to stop at")
        near = difflib.get_close_matches(what, self.function_names(), n=1)
        advice = f"; did you mean {near[0]}?" if near else f": {_LOCATION_FORMS}"
        raise CommandError(f"there is no function named {what}{advice}")

    def _functions(self, file: str, name: str) -> Iterator[list[tuple[Source, Scope]]]:
        """What a name may mean, the likeliest first."""
        for sources, function in [([self.find(file)], name)] if file else self._candidates(name):
            yield [(source, scope) for source in sources for scope in source.statements.functions(function)]
        if "." in name:
            paths = [self.find(file).path] if file else []
            yield inherited(name, list(self._parsed(dict.fromkeys(paths + self.program_files()))))

    def _candidates(self, name: str) -> Iterator[tuple[Iterable[Source], str]]:
        yield self._parsed(self.program_files()), name
        parts = name.split(".")
        for split in range(len(parts) - 1, 0, -1):
            if path := self._module_file(".".join(parts[:split]), self.layout.folder):
                yield self._parsed([path]), ".".join(parts[split:])
        # Last, for a module that is imported by a computed name.
        beside = sorted(glob.glob(os.path.join(glob.escape(self.layout.folder), "*.py")))[:_MAX_SEARCHED]
        yield self._parsed(map(os.path.realpath, beside), mentioning=parts[-1]), name

    def _parsed(self, paths: Iterable[str], mentioning: str = "") -> Iterator[Source]:
        for path in paths:
            try:
                if mentioning in (source := self.read(path)).text and source.statements:
                    yield source
            except CommandError:
                continue

    def _module_file(self, name: str, folder: str) -> str | None:
        spec = find_module(name, folder, [*self._python_path, *self._import_path])
        return os.path.realpath(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def split_location(text: str) -> tuple[str, str]:
    """The file, which may be empty or quoted, and the line or function."""
    name, _, what = re.sub(r"""^(["'])(.*)\1""", r"\2", text.strip()).rpartition(":")
    if len(what) > 1000:
        raise CommandError(f"that is too long for a location: {_LOCATION_FORMS}")
    return name, what.strip()


def _at_line(source: Source, line: int) -> tuple[tuple[Frame, ...], str | None]:
    if not 1 <= line <= len(source.lines):
        raise CommandError(f"there is no line {line}: {source.short} has {len(source.lines)} lines")
    statement = source.statements.for_line(line)
    if statement is None:
        raise CommandError(f"{source.short} has no statement at or after line {line}")
    moved = f"No statement starts at line {line}: moved to line {statement.line}."
    return (source.place(statement),), None if statement.line == line else moved

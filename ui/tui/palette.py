"""The palettes: one of every command and key, and one of the program's files."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import get_args

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.fuzzy import FuzzySearch

from ...debugger.commands import COMMANDS
from ...debugger.commands.table import Group
from ...debugger.session import Session
from .drawing.spans import clean
from .keys import KEYS, spelled
from .worker import Worker

Choice = tuple[str, str, Callable[[], object]]
"""A name, a remark, and what choosing it does."""


class _Choices(Provider):
    def choices(self) -> Iterator[Choice]:
        raise NotImplementedError

    async def discover(self) -> Hits:
        for name, remark, action in self.choices():
            yield DiscoveryHit(_label(name, remark), action, name)

    async def search(self, query: str) -> Hits:
        fuzzy = FuzzySearch()
        for name, remark, action in self.choices():
            score, _ = fuzzy.match(query, name)
            if score or query.lower() in remark.lower():
                yield Hit(score + 1 / len(name), _label(name, remark), action, name)


def _label(name: str, remark: str) -> Content:
    return Content.assemble((f"{clean(name):<30} ", "bold"), (remark, "not bold dim"))


class Commands(_Choices):
    def choices(self) -> Iterator[Choice]:
        def action(text: str) -> Callable[[], object]:
            return partial(self.app.run_action, text, self.screen)

        keys = {entry.action: spelled(entry.press) for group in KEYS.values() for entry in group}
        for command in sorted(COMMANDS.values(), key=lambda command: get_args(Group).index(command.group)):
            # One that must have an argument goes to the command line, to be finished there.
            whole = not command.arguments or (command.arguments[0] == "[" and not command.completes)
            text = f"enter({command.name!r})" if whole else f"command({command.name + ' '!r})"
            yield command.name, f"{keys.get(f'run({command.name!r})', ''):<6} {command.summary}", action(text)
        for entry in (entry for group in KEYS.values() for entry in group):
            if not entry.action.startswith(("run(", "app.command_palette")):
                yield entry.help, spelled(entry.press), action(entry.action)
        yield "Choose a theme", "", self.app.search_themes


def file_palette(worker: Worker, open_file: Callable[[str], object]) -> CommandPalette:
    """It offers the program's own files, and whatever path or module name is typed."""
    found: Future[list[tuple[str, str]]] = Future()
    found.set_running_or_notify_cancel()  # closing the palette must not cancel it under the worker

    def list_files(session: Session) -> None:
        sources = session.engine.sources
        found.set_result([(sources.layout.short(path), path) for path in sources.program_files()])

    worker.perform(list_files)

    class Files(_Choices):
        async def startup(self) -> None:
            self.files = await asyncio.wrap_future(found)

        def choices(self) -> Iterator[Choice]:
            return ((short, "", partial(open_file, path)) for short, path in self.files)

        async def search(self, query: str) -> Hits:
            async for hit in super().search(query):
                yield hit
            yield Hit(0, _label(query, "Open as a path or a module"), partial(open_file, query), query)

    return CommandPalette([Files], placeholder="Open a file or a module…")

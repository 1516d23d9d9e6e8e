"""Watches and the selected frame's variables, as a tree that is fetched only as far as it is opened."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ....debugger.records import CommandError, Value
from ....debugger.session import Session
from ..drawing.spans import Span, clean, width_of, words, wrap
from ..snapshot import Snapshot
from .base import PaneHost, key
from .list_pane import ListPane, Row

Path = tuple[str, ...]
_PAGE = 100
_MAX_ROWS = 4
_GLOBALS = ("", "globals")
_MAX_FRAMES_REMEMBERED = 200


class Item(NamedTuple):
    path: Path
    """Two parts for a root (its kind and name), and one more for each level beneath."""
    value: Value
    watch: int = 0
    """The number of a watch."""
    rest: int = 0
    """For the row that ends a page: how many children are still to come."""


class _Seen(NamedTuple):
    moves: int
    now: dict[Path, str]
    before: dict[Path, str] | None


class VariablesPane(ListPane[list[Item]]):
    TITLE = "Variables"
    SHORT_TITLE = "Vars"
    SLOTS = ("values",)
    HINTS = {"enter": "open", "=": "set", "W": "stop on change", "x": "drop watch"}
    BINDINGS = [
        key("right,l", "open(True)"),
        key("left,h", "open(False)"),
        key("equals_sign", "assign"),
        key("W", "watchpoint"),
        key("x,delete", "drop"),
    ]

    def __init__(self, host: PaneHost) -> None:
        super().__init__(host)
        self._opened: Mapping[Path, int] = {}  # how many children; replaced whole, for the worker reads it
        self._given_up: set[int] = set()
        self._seen: dict[object, _Seen] = {}
        self._before: dict[Path, str] | None = None
        self._laid_out: tuple[int, int] | None = None  # the size for which `rows` holds

    def ask(self, session: Session, snapshot: Snapshot) -> list[Item]:
        queries, opened = session.queries, self._opened

        def tree(path: Path, value: Value, watch: int = 0) -> Iterator[Item]:
            yield Item(path, value, watch)
            if value.handle and path in opened:
                children = queries.children(value.handle, 0, opened[path])
                yield from branches(path, children)
                if value.size > len(children):
                    yield Item((*path, ""), value, rest=value.size - len(children))

        def branches(path: Path, values: Sequence[Value]) -> Iterator[Item]:
            for value in values:
                yield from tree((*path, value.name), value)

        items: list[Item] = []
        for number, expression in session.displays.items():
            value = self._watched(session, number) if snapshot.alive else Value(expression, "")
            items += tree(("watch", expression), value, number)
        if snapshot.place is not None:
            items += branches(("local",), queries.variables())
            items.append(Item(_GLOBALS, Value("globals", "", handle=1)))
            if _GLOBALS in opened:
                items += branches(_GLOBALS, queries.variables(scope="globals"))
        return items

    def _watched(self, session: Session, number: int) -> Value:
        expression = session.displays[number]
        if number in self._given_up:
            return Value(expression, "<it was interrupted, and is not tried again>")
        try:
            return replace(session.queries.evaluate(expression, remember=False), name=expression)
        except CommandError as error:
            if session.interrupted:
                self._given_up.add(number)  # or every key would wait for it
            return Value(expression, f"<{error}>")

    def show(self, before: Snapshot) -> None:
        snapshot, place = self.snapshot, self.snapshot.place
        self._laid_out = None
        if not snapshot.alive:
            self._seen.clear()
        if self.answer is None:
            return
        frame = snapshot.focus.thread, place and place.function, snapshot.depth - snapshot.focus.frame
        seen = self._seen.pop(frame, None)
        self._before = None if seen is None else seen.before if seen.moves == snapshot.moves else seen.now
        now = {item.path: item.value.value for item in self.answer}
        if seen is not None and seen.moves == snapshot.moves and self._before is None:
            self._before = seen.now  # so that an assignment at the prompt shows
        self._seen[frame] = _Seen(snapshot.moves, now, self._before)
        if len(self._seen) > _MAX_FRAMES_REMEMBERED:
            del self._seen[next(iter(self._seen))]

    def why_empty(self) -> str:
        snapshot = self.snapshot
        if not snapshot.alive:
            return "The program is not running."
        idle = f"Node {snapshot.focus.node} is idle. " if snapshot.focus.thread is None else ""
        return f"{idle}Choose a frame among the nodes to see its variables."

    def count(self) -> int:
        items = self.answer or []
        return len(items if len(items) >= self.page else self._spread_out(items, self.size.width - 2))

    def changed(self, item: Item) -> bool:
        """Since this frame was last in view. A child that was not in view then has not changed."""
        if self._before is None or item.rest:
            return False
        if item.path not in self._before:
            return item.path[0] == "local" and len(item.path) == 2
        return self._before[item.path] != item.value.value

    def row(self, index: int, width: int) -> Row:
        items = self.answer or []
        if len(items) >= self.page:
            return self._rows_of(items[index], width, 1)[0]
        return self._spread_out(items, width)[index]

    def _spread_out(self, items: Sequence[Item], width: int) -> Sequence[Row]:
        """Long values go on beneath, with a row more for each in turn, while there are rows to spare."""
        if self._laid_out == (width, self.page):
            return self.rows
        heights, spare = [1] * len(items), self.page - len(items)
        needs = [len(self._rows_of(item, width, _MAX_ROWS)) for item in items]
        for index in [
            index for turn in range(1, _MAX_ROWS) for index, need in enumerate(needs) if need > turn
        ][:spare]:
            heights[index] += 1
        self.rows = [
            row for item, n in zip(items, heights, strict=True) for row in self._rows_of(item, width, n)
        ]
        self._laid_out = width, self.page
        return self.rows

    def _rows_of(self, item: Item, width: int, most: int) -> list[Row]:
        value, changed = item.value, self.changed(item)
        indent = [Span("*" if changed else " ", "accent bold"), Span("  " * (len(item.path) - 2))]
        if item.rest:
            return [Row([*indent, Span(f"  … {item.rest:,} more", "muted")], item)]
        arrow = Span(("▾ " if item.path in self._opened else "▸ ") if value.handle else "  ", "muted")
        if item.path == _GLOBALS:
            return [Row([*indent, arrow, Span("globals", "muted")], item)]
        name = [Span("watch ", "muted")] * bool(item.watch) + [Span(value.name, "primary")]
        head, look = [*indent, arrow, *name, Span(" = ", "muted")], "accent bold" if changed else ""
        text, margin = clean(value.value[: (most + 1) * width]), " " * (2 * len(item.path) + 1)
        first, *rest = wrap(text, width - width_of(head), min(most, 2))
        if most > 1 and (rest or width_of(head) >= width - 1) and len(text) <= width - len(margin):
            first, rest = "", [text]  # it is whole on a row of its own
        rest = wrap(rest[0], width - len(margin), most - 1) if rest else []
        return [Row([*head, *words(first, look)], item), *(Row(words(margin + x, look), item) for x in rest)]

    def action_move(self, rows: int) -> None:
        """The cursor stands only on the first row of a value."""
        width, before = self.size.width - 2, self.item
        self.go_to(self.cursor + rows)
        while rows > 0 and self.item is before and self.cursor < self.count() - 1:
            self.cursor += 1
        while self.cursor and self.row(self.cursor - 1, width).item is self.item:
            self.cursor -= 1
        self.redraw()

    def choose(self, item: Item) -> None:
        if item.rest:
            self._open(item.path[:-1], 2 * self._opened.get(item.path[:-1], _PAGE))
        elif item.value.handle:
            self._open(item.path, 0 if item.path in self._opened else _PAGE)
        elif item.value.expression or item.watch:
            self.host.say(f"{item.value.name} = {item.value.value}")

    def _open(self, path: Path, children: int) -> None:
        self._opened = {known: count for known, count in {**self._opened, path: children}.items() if count}
        self.host.ask_again()

    def action_open(self, wanted: bool) -> None:
        item: Item | None = self.item
        if item is None:
            return
        if item.value.handle and not item.rest and wanted != (item.path in self._opened):
            self.choose(item)
        elif not wanted and len(item.path) > 2:
            paths = [self.row(index, self.size.width - 2).item.path for index in range(self.cursor)]
            self.action_move(paths.index(item.path[:-1]) - self.cursor)

    def _expression(self) -> str:
        item: Item | None = self.item
        expression = item and not item.rest and (item.value.name if item.watch else item.value.expression)
        if not expression:
            raise CommandError("no expression names this value")
        return expression

    def action_assign(self) -> None:
        name = self._expression()
        self.host.prompt(f"{name} =", lambda text: self.host.run(f"call {name} = {text}"))

    def action_watchpoint(self) -> None:
        self.host.run(f"watch {self._expression()}")

    def action_drop(self) -> None:
        if self.item is None or not self.item.watch:
            raise CommandError("this is not a watch: press e to add one")
        self.host.run(f"undisplay {self.item.watch}")

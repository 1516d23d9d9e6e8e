"""The nodes side by side, each with its stack, heap and queues. Those that do not fit fold to a table."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple

from textual import events

from ....debugger.records import Focus, NodeInfo, Terms
from ..drawing.canvas import box
from ..drawing.spans import Line, Span, fit, spread, width_of
from ..snapshot import Snapshot
from .base import Pane, PaneHost, key
from .node_groups import NodeGroup, groups_of
from .node_rows import MORE, NodeRow, Part, parts_of, totals

_LEAST_WIDTH = 36
_COLUMNS = [
    (84, [["stack"], ["heap"], ["queues"]]),
    (36, [["stack", "queues"], ["heap"]]),
    (-2, [["stack", "heap", "queues"]]),
]
"""The least width for each way to lay out a node."""
_TABLE_WIDTH = 27
_ROOMY = 28


class Spot(NamedTuple):
    """Something that can be chosen: `choice` is a frame, or `MORE`."""

    node: int
    part: str
    choice: Hashable


class Folded(NamedTuple):
    node: int


class NodesPane(Pane[None]):
    TITLE = "Nodes"
    SLOTS = ("nodes",)
    HINTS = {"↑↓": "frame", "←→": "node", "enter": "select"}
    BINDINGS = [
        key("up,k", "move(-1)"),
        key("down,j", "move(1)"),
        key("pageup", "move(-8)"),
        key("pagedown", "move(8)"),
        key("left,h", "turn(-1)"),
        key("right,l", "turn(1)"),
        key("enter", "choose"),
    ]

    def __init__(self, host: PaneHost) -> None:
        super().__init__(host)
        self.node = 0
        """The position of the group that is kept in view. A `Spot` and a `Folded` have such a one too."""
        self._groups: list[NodeGroup] = []
        self._first = 0
        self._cursor: Spot | None = None
        self._spots: list[Spot] = []
        self._edges: list[int] = []

    def show(self, before: Snapshot) -> None:
        focus, self._groups = self.snapshot.focus, groups_of(self.snapshot.nodes)
        if (before.moves, before.focus.node) != (self.snapshot.moves, focus.node):
            self.node = next((i for i, group in enumerate(self._groups) if focus.node in group.indexes), 0)
            self._cursor = None

    def paint(self, width: int, height: int) -> Sequence[Line]:
        groups = self._groups
        self._spots, self._edges = [], []
        if not groups:
            text = (
                "No threads: the program is not in run(), an event loop or OS threads." * self.snapshot.alive
            )
            text = "The program is not running." if self.snapshot.exit else text
            body = [fit([Span(f" {text}", "muted")], width - 2)]
            return box(body, width, height, self.title(width), strong=self.has_focus, closed=self.closed)
        folding = len(groups) > max(width // (_LEAST_WIDTH - 10), 1)
        room = width - _TABLE_WIDTH if folding and width >= 2 * _TABLE_WIDTH else width
        count = max(room // _LEAST_WIDTH, 1) if folding else len(groups)
        self.node = min(self.node, len(groups) - 1)
        self._first = min(max(self._first, self.node - count + 1), self.node, len(groups) - count)
        shown = range(self._first, self._first + count)
        weights = [2 if groups[position].node.terms.heap else 1 for position in shown]
        self._edges = [room * edge // sum(weights) for edge in accumulate(weights)]
        boxes = [
            self._box(position, right - left, height)
            for position, left, right in zip(shown, [0, *self._edges], self._edges, strict=False)
        ]
        if room < width:
            boxes.append(self._table(shown, height))
        return _beside(boxes)

    def _box(self, position: int, width: int, height: int) -> list[Line]:
        group, stop = self._groups[position], self.snapshot.stop
        node, strong = group.node, self.has_focus and position == self.node
        stopped_here = stop is not None and stop.node in group.indexes and node.creation is not None
        title = [Span(f" {group.title} ", "badge" if stopped_here else "bold", Folded(position))]
        inner, rows = width - 2, height - 1 - self.closed
        caption = [Span(" stopped here ", "primary")] if stopped_here and len(self._groups) > 1 else []
        if node.creation is None:
            caption = [Span(" ✗ lost ", "alarm")]
            lines = ["This node is lost.", f"`restart-node {node.index}` starts it."]
            body: list[Line] = [fit([Span(f" {line}", "muted")], inner) for line in lines]
        else:
            caption = [Span(" running ", "calm")] if node.running else caption
            body = self._inside(position, node, inner, rows)
        footer = self.footer(width) if strong else ()
        return box(
            body, width, height, title, caption=caption, footer=footer, strong=strong, closed=self.closed
        )

    def _inside(self, position: int, node: NodeInfo, width: int, rows: int) -> list[Line]:
        columns, widths = _columns(node, width)
        part_widths = {name: wide for column, wide in zip(columns, widths, strict=True) for name in column}
        parts = parts_of(node, self.snapshot, part_widths, rows)
        if position == self.node:
            spots = (Spot(position, p.name, e.choice) for p in parts.values() for e in p.entries if e.choice)
            self._spots = list(dict.fromkeys(spots))
        drawn: list[list[Line]] = []
        for column, wide in zip(columns, widths, strict=True):
            chosen = [parts[name] for name in column]
            heights = _share_rows([1 + len(part.entries) for part in chosen], rows)
            lines = [self._part(position, p, wide, tall) for p, tall in zip(chosen, heights, strict=True)]
            drawn += [[[Span("│", "faint")]] * rows, sum(lines, [])]
        return _beside(drawn[1:])

    def _part(self, node: int, part: Part, width: int, height: int) -> list[Line]:
        entries, room = part.entries, max(height - 1, 0)
        spots = [Spot(node, part.name, entry.choice) if entry.choice else None for entry in entries]
        at_cursor = [i for i, spot in enumerate(spots) if spot and spot == self._cursor]
        wanted = at_cursor or [i for i, e in enumerate(entries) if e.selected] or _first_marked(entries)
        start = max(min(wanted[0], wanted[-1] + 1 - room + bool(at_cursor), len(entries) - room), 0)
        whole = start
        while 0 < whole < wanted[0] and spots[whole] == spots[whole - 1]:
            whole += 1
        if 2 * (len(entries) - whole) >= room:
            start = whole  # not the tail of an entry, unless most rows would then be blank
        above, below = start, max(len(entries) - start - room, 0)
        count = Span(f" {part.total:,} " if part.total else " empty ", "" if part.total else "muted")
        title = [Span(f" {part.title}", "bold" if part.total else "muted bold"), count]
        arrows = [Span(f" {'↑' * bool(above)}{'↓' * bool(below)} " if above or below else " ", "accent")]
        rule = Span("╌" * (width - width_of([*title, *arrows])), "faint")
        lines: list[Line] = [spread([*title, rule], arrows, width)]
        for index in range(start, min(start + room, len(entries))):
            look = "cursor" if index in at_cursor and self.has_focus else entries[index].look
            lines.append(fit(entries[index].line, width, look, spots[index]))
        blanks: list[Line] = [[Span(" " * width)]] * (height - len(lines))
        return (lines[:1] + blanks + lines[1:] if part.title == "stack" else lines + blanks)[:height]

    def _table(self, shown: range, height: int) -> list[Line]:
        nodes = [group.node for group in self._groups]
        heads = "     stack   heap queues" if nodes[0].terms == Terms() else "   running  susp. queues"
        inner, room = _TABLE_WIDTH - 2, max(height - 2 - self.closed, 1)
        start = max(min(self.node - room // 2, len(nodes) - room), 0)
        body: list[Line] = [fit([Span(heads, "muted bold")], inner)]
        for position, node in enumerate(nodes[start : start + room], start):
            counts = [totals(node).get(name, 0) for name in ("stack", "heap", "queues")]
            is_selected = self.snapshot.focus.node in self._groups[position].indexes
            cells = [
                Span(f"{n or '·':>{w}}" if n == 0 else f"{n:>{w},}")
                for n, w in zip(counts, (5, 8, 7), strict=True)
            ]
            if node.creation is None:
                cells = [Span("  ✗ lost", "error")]
            sign = "▶" if is_selected else "»" if node.running else " "
            line = [
                Span(sign, "accent"),
                Span(f"{node.index if node.terms.heap else 'OS':>3}", "bold"),
                *cells,
            ]
            body.append(fit(line, inner, "bar" if position in shown else "", Folded(position)))
        size = max(room * room // len(nodes), 1)
        top = 1 + (room - size) * start // max(len(nodes) - room, 1)
        thumb = range(top, top + size) if len(nodes) > room else range(0)
        title = [Span(f" {len(self.snapshot.nodes)} nodes ", "bold")]
        return box(body, _TABLE_WIDTH, height, title, closed=self.closed, thumb=thumb)

    def action_move(self, step: int) -> None:
        spots = self._spots
        if spots:
            selected = next((spot for spot in spots if spot.choice == self.snapshot.focus), None)
            here = self._cursor if self._cursor in spots else selected
            self._cursor = spots[max(min(spots.index(here) + step, len(spots) - 1), 0) if here else 0]
            self.redraw()

    def action_turn(self, step: int) -> None:
        self.node, self._cursor = max(min(self.node + step, len(self._groups) - 1), 0), None
        self.redraw()

    def action_choose(self) -> None:
        if self._cursor is None:
            self.host.run(f"node {self._groups[self.node].node.index if self._groups else 0}")
        elif isinstance(self._cursor.choice, Focus):
            self.host.select(self._cursor.choice)
        elif self._cursor.choice == MORE:
            self._cursor = self._spots[max(self._spots.index(self._cursor) - 1, 0)]
            self.host.show_more_threads()

    def clicked(self, target: Hashable, times: int) -> None:
        if isinstance(target, (Spot, Folded)):
            self.node, self._cursor = target.node, target if isinstance(target, Spot) else None
            self.redraw()
            self.action_choose()

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        self._wheel(event.x, 1)

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self._wheel(event.x, -1)

    def _wheel(self, x: int, step: int) -> None:
        column = sum(x >= edge for edge in self._edges)
        if column == len(self._edges):
            self.action_turn(step)
            return
        if self.node != self._first + column:
            self.action_turn(self._first + column - self.node)
        self.action_move(step)


def _columns(node: NodeInfo, width: int) -> tuple[list[list[str]], list[int]]:
    """The parts in each column, and its width. Of two, the heap has one, for its entries are tallest."""
    counts = totals(node)
    layout = next(columns for least, columns in _COLUMNS if width >= least)
    columns = [kept for column in layout if (kept := [name for name in column if name in counts])]
    room = width - len(columns) + 1
    titles = {"stack": node.terms.stack, "heap": node.terms.heap, "queues": "queues"}
    # Where room is short, an empty column keeps only its headings.
    narrow = {
        index: max(len(f" {titles[name]} empty  ") for name in column)
        for index, column in enumerate(columns)
        if not any(counts[name] for name in column) and any(counts.values()) and room < _ROOMY * len(columns)
    }
    wide, left = len(columns) - len(narrow), room - sum(narrow.values())
    shares = iter([(left + index) // wide for index in range(wide)])
    return columns, [narrow.get(index) or next(shares) for index in range(len(columns))]


def _beside(columns: Sequence[Sequence[Line]]) -> list[Line]:
    return [[span for line in row for span in line] for row in zip(*columns, strict=False)]


def _first_marked(entries: Sequence[NodeRow]) -> list[int]:
    """The rows of the first thread that has changed; or else the first row."""
    marked = next((entry.marked for entry in entries if entry.marked), None)
    return [index for index, entry in enumerate(entries) if marked and entry.marked == marked] or [0]


def _share_rows(needs: list[int], rows: int) -> list[int]:
    """Rows for each part: an even share, of which what one does not need goes to the others."""
    given = [0] * len(needs)
    for _ in range(rows):
        given[min(range(len(needs)), key=lambda index: (given[index] >= needs[index], given[index]))] += 1
    return given

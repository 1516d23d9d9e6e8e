"""The area that holds the panes: which are in view, where, and which has the keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from textual.geometry import Region
from textual.widget import Widget

from .layout import BOXED_HEIGHT, arrange
from .panes.base import Pane


class PaneGrid(Widget):
    """`on_uncover` is called when other panes have come into view."""

    def __init__(self, panes: Sequence[Pane[Any]], on_uncover: Callable[[], object]) -> None:
        super().__init__(*panes)
        self.panes = panes
        self.current = panes[0]
        """The pane that has the keys, or will have them back from the command line."""
        self._on_uncover = on_uncover
        self._recent = list(panes)  # in each slot, the first of these is in front
        self._roomy = self._zoomed = False
        self._placed: dict[Pane[Any], Region] = {}

    @property
    def in_view(self) -> list[Pane[Any]]:
        return list(self._placed)

    def bring_forward(self, pane: Pane[Any], focus: bool = False, roomy: bool = False) -> None:
        self._recent.remove(pane)
        self._recent.insert(0, pane)
        self._roomy |= roomy
        if focus:
            self.current = pane
        elif pane is not self.current:
            self._zoomed = False
        self.place()
        if focus:
            self.screen.set_focus(pane, scroll_visible=False)

    def cycle(self, step: int) -> None:
        self.bring_forward(self.panes[(self.panes.index(self.current) + step) % len(self.panes)], focus=True)

    def toggle_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self.place()

    def settle(self, unzoom: bool = False) -> None:
        """Give back the room that a long answer took."""
        self._roomy = False
        self._zoomed &= not unzoom
        self.place()

    def on_resize(self) -> None:
        self.place()

    def on_descendant_focus(self) -> None:
        if isinstance(self.screen.focused, Pane):
            self.current = self.screen.focused

    def place(self) -> None:
        width, height = self.size
        slots = arrange(width, height, self._roomy)
        homes = {pane: next(slot for slot in pane.SLOTS if slot in slots) for pane in self.panes}
        front = {homes[pane]: pane for pane in reversed(self._recent)}
        had_keys = self.current.has_focus
        self.current = front[homes[self.current]]
        placed = {pane: slots[slot] for slot, pane in front.items()}
        if self._zoomed:
            placed = {self.current: Region(0, 0, width, height)}
        before, self._placed = self._placed, placed
        for pane in self.panes:
            pane.tabs = [other for other in self.panes if homes[other] == homes[pane]]
            pane.closed = height >= BOXED_HEIGHT or self._zoomed
            pane.display = pane in placed
            if pane in placed and placed[pane] != before.get(pane):
                pane.styles.offset = placed[pane].offset
                pane.styles.width, pane.styles.height = placed[pane].size
        if had_keys:
            self.screen.set_focus(self.current, scroll_visible=False)
        if placed.keys() - before.keys():
            self._on_uncover()

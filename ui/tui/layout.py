"""Where the panes stand, at each size of terminal. The source and the nodes are always in view."""

from __future__ import annotations

from textual.geometry import Region

_FULL = (100, 30)
_WIDE = (170, 45)
BOXED_HEIGHT = 30
"""Below this, a pane gives up its bottom edge for one more row."""


def arrange(width: int, height: int, roomy: bool = False) -> dict[str, Region]:
    """The slots of an area, by name. With `roomy` the bottom row is taller, for a long answer."""
    if width >= _WIDE[0] and height >= _WIDE[1]:
        top, bottom = {"source": 52, "values": 26, "lists": 22}, {"story": 48, "waits": 27, "output": 25}
    elif width >= _FULL[0] and height >= _FULL[1] - 6:
        top, bottom = {"source": 66, "values": 34}, {"story": 66, "output": 34}
    else:
        top, bottom = {"source": 68, "values": 32}, {"story": 100}
    if roomy and "output" in bottom and "waits" not in bottom:
        bottom = {"story": 50, "output": 50}
    percents = (
        [45, 27, 28] if height >= _WIDE[1] else [42, 32, 26] if height >= BOXED_HEIGHT else [43, 34, 23]
    )
    heights = _share(height, [31, 29, 40] if roomy else percents)
    slots, y = {}, 0
    for row, tall in zip([top, {"nodes": 100}, bottom], heights, strict=True):
        x = 0
        for name, wide in zip(row, _share(width, list(row.values())), strict=True):
            slots[name] = Region(x, y, wide, tall)
            x += wide
        y += tall
    return slots


def _share(whole: int, percents: list[int]) -> list[int]:
    edges = [round(whole * sum(percents[:index]) / 100) for index in range(len(percents) + 1)]
    return [end - start for start, end in zip(edges, edges[1:], strict=False)]

"""How the whole screen looks. After a change that is meant, run with UPDATE_SNAPSHOTS=1 and read the diff."""

import os
import random
import re
import runpy
from pathlib import Path

import pytest
from rich.cells import cell_len
from textual.color import Color
from tui_driving import debugging, piloted

from stackthreads.ui.tui.keys import KEYS

DOCS = Path(__file__).parents[4] / "docs"


def whole_screen(user):
    main_screen = user.main_screen
    rows = [""] * user.app.size.height
    panes = sorted(main_screen.grid.in_view, key=lambda pane: pane.region.x)
    for widget in main_screen.status, *panes, main_screen.command_line.notice, main_screen.key_bar:
        for y, text in enumerate(user.rows(widget), widget.region.y):
            rows[y] += text
    return re.sub(r"(?<=[+ ])\d\.\d{3} ", "0.000 ", "".join(f"{row.rstrip()}\n" for row in rows))


@pytest.mark.parametrize("size", ["80x24", "120x40", "200x60"])
@piloted
async def test_snapshot(shop, size):
    async with debugging(shop, size=tuple(map(int, size.split("x")))) as user:
        await user.press("g")
        await user.type("10")
        await user.press("b", "c", "s", "s")
        assert user.stop.reason == "queued"
        snapshot = Path(__file__).with_name("snapshots") / f"{size}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            snapshot.write_text(whole_screen(user), encoding="utf-8")
        assert whole_screen(user) == snapshot.read_text(encoding="utf-8")


def contrast(style):
    def luminance(colour):
        channels = Color.from_rich_color(colour).normalized
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    darker, lighter = sorted([luminance(style.color), luminance(style.bgcolor)])
    return lighter / darker


@piloted
async def test_words_are_legible_in_both_themes_and_threads_differ_in_colour(write):
    program = write("""
        from stackthreads import future, run

        async def dive(depth):
            if depth:
                future(dive, depth - 1)
            pass  # floor

        run(dive, 7)
    """)
    async with debugging(program, "break 6", "run") as user:
        papers = set()
        for _ in "dark", "light":
            widgets = [user.main_screen.status, user.main_screen.key_bar, *user.main_screen.grid.in_view]
            segments = [
                s for widget in widgets for y in range(widget.size.height) for s in widget.render_line(y)
            ]
            assert [
                (s.text, contrast(s.style))
                for s in segments
                if any(map(str.isalnum, s.text)) and contrast(s.style) < 4.5
            ] == []
            assert len({s.style.color for s in segments if s.text == "▌"}) == 8
            papers.add(segments[-1].style.bgcolor)
            await user.press("T")
        assert len(papers) == 2


@pytest.mark.parametrize("seed", range(int(os.environ.get("MONKEYS", 1))))
@piloted
async def test_random_keys_clicks_and_sizes_never_break_a_row(write, seed):
    program = write(
        """
        from stackthreads import Channel, future, reply, run, send, sleep, touch

        async def 待つ(鈴, 値="[/red]\\x1b[2J👩‍👩‍👧 é"):
            print(値 * 9, end="\\t")  # 全角の注釈、全角の注釈、全角の注釈、全角の注釈、全角の注釈
            return {値: [await touch(鈴)]}

        async def main():
            鈴 = Channel()
            for 番 in range(50):
                答 = future(待つ, 鈴, on=番 % 5)
                await sleep(0.01)
                send(答.pid, "漢\\n字")
                if 番 % 2:
                    reply(鈴, "字" * 40)

        run(main, nodes=5)
        """,
        "名 [b].py",
    )
    chance = random.Random(seed)
    keys = [
        key.press for group in KEYS.values() for key in group if key.press not in ("q", "ctrl+p", "o", "c")
    ]
    keys += [
        *"123456789=Wx",
        *["s", "down", "up", "left", "right", "enter", "escape"] * 4,
        "end",
        "home",
        "space",
    ]
    async with debugging(program, "next 20") as user:
        for _ in range(int(os.environ.get("MONKEY_TURNS", 25))):
            width, height = user.app.size
            roll = chance.random()
            if roll < 0.15:
                await user.pilot.resize_terminal(chance.randint(1, 210), chance.randint(1, 62))
            elif roll < 0.35 and height > 1:
                await user.pilot.click(offset=(chance.randrange(width), chance.randrange(height - 1)))
            else:
                await user.pilot.press(chance.choice(keys), chance.choice(keys))
            user.main_screen.autostep.pause()
            await user.settle()
            assert "a fault in the debugger" not in user.notice
            for pane in user.main_screen.grid.in_view:
                for row in user.rows(pane) if pane.size.width > 8 else ():
                    assert cell_len(row) == pane.size.width and "\x1b" not in row, (pane, row)


def test_the_manual_names_every_key():
    manual = (DOCS / "tui.md").read_text(encoding="utf-8").lower()
    presses = [
        key.press.lower().replace("+", "-") if len(key.press) > 1 else key.press.lower()
        for g in KEYS.values()
        for key in g
    ]
    assert [press for press in presses if f"`{press}`" not in manual] == []


def test_the_screenshot_script_draws_the_bank(tmp_path):
    runpy.run_path(str(DOCS / "make_screenshot.py"))["make"](tmp_path / "screen.svg")
    picture = (tmp_path / "screen.svg").read_text(encoding="utf-8")
    assert "bank.py" in picture and "queued" in picture and "https://" not in picture

"""The source, variables, frames, breakpoints and output, and the command line."""

from textual import events
from tui_driving import debugging, line_of, piloted

from stackthreads.debugger.commands import COMMANDS
from stackthreads.ui.tui.keys import KEYS
from stackthreads.ui.tui.palette import Commands
from stackthreads.ui.tui.panes.output import MAX_LINES


@piloted
async def test_breakpoints_by_key_click_and_list(shop):
    async with debugging(shop) as user:
        await user.press("down", "b")
        assert "●" in user.row("Source", "# local future")
        await user.click("Source", f" {line_of(shop, '# ring')} ")
        assert "●" in user.row("Source", "# ring")
        await user.press("b")
        assert "●" not in user.row("Source", "# ring")
        await user.press("down", "B")
        await user.type("[bell][0] is None")
        assert "if [bell][0] is None" in user.row("Source", "◐")

        await user.press("4", "space")
        assert "○" in user.row("Source", "# local future") and "if [bell][0]" in user.text("Breakpoints")
        await user.press("space", "c")
        assert user.stop.line == line_of(shop, "# local future") and "hit 1×" in user.text("Breakpoints")
        await user.press("x", "x")
        assert "None yet" in user.text("Breakpoints")


@piloted
async def test_search_go_to_line_run_to_cursor_and_open(write):
    write("def assist():\n    return 'far away'\n", "helper module.py")
    write("value = 1\n", "helper.py")
    lines = ["import helper", *(f"x{n} = {n}" for n in range(2, 200)), "needle = 1", "last = 'Needle'"]
    async with debugging(write("\n".join(lines))) as user:
        source = user.pane("Source")
        await user.press("/")
        await user.type("needle")
        assert source.cursor + 1 == 200 and "needle = 1" in user.text("Source")
        await user.press("]")
        assert source.cursor + 1 == 201
        await user.press("/")
        await user.type("(absent")
        assert "no line of program.py matches" in user.notice
        await user.press("g")
        await user.type("999")
        assert "from 1 to 201" in user.notice
        await user.press("g")
        await user.type("100")
        await user.press("t")
        assert user.stop.line == 100

        for typed, seen in ("help", "value = 1"), ("helper module.py", "far away"):
            await user.choose_in_palette("o", typed)
            assert seen in user.text("Source")
        await user.press("down", "b")
        assert "●" in user.row("Source", "far away")
        await user.press(".")
        assert "▶ x100" in user.text("Source")
        await user.choose_in_palette("o", "nowhere.py")
        assert "no source file named nowhere.py" in user.notice and "▶ x100" in user.text("Source")


@piloted
async def test_a_long_file_is_coloured_only_where_it_is_seen(write):
    lines = [
        "# '''",
        "quote = \"'''\"",
        *["#"] * 49_990,
        'text = """',
        "if inside:",
        '""" if quote else 0',
        "end = 1",
    ]
    async with debugging(write("\n".join(lines)), "break 49996", "run") as user:
        looks = {(span.text.strip(), span.look) for line in user.pane("Source").lines for span in line}
        assert {("if inside:", "string"), ("else", "keyword")} <= looks
        assert user.pane("Source").colours.line.cache_info().misses < 100


@piloted
async def test_search_scrolls_sideways_in_a_very_long_line(write):
    async with debugging(write(f"text = '{'漢a' * 200_000}' + 'needle'")) as user:
        await user.press("/")
        await user.type("needle")
        assert "+ 'needle'" in user.text("Source")
        await user.press(".", "right")
        assert "▶ 漢a漢a" in user.text("Source")


@piloted
async def test_variables_open_lazily_mark_changes_and_can_be_set(write):
    program = write("""
        def main():
            items = {"many": list(range(100_000)), "n": 1}
            same = "[/b] [x=1, y=2]"
            items["n"] += 1
            fresh = 1
            return fresh
        main()
    """)
    async with debugging(program, "break 4", "run") as user:
        assert "same = '[/b] [x=1, y=2]'" in user.text("Variables")
        await user.press("2", "enter", "n")
        assert "*" in user.row("Variables", "'n'") and "*" not in user.row("Variables", "same")
        await user.press("n")
        assert "*" in user.row("Variables", "fresh") and "*" not in user.row("Variables", "'n'")
        await user.press("down", "right", "end")
        assert "99,900 more" in user.text("Variables")
        await user.click("Variables", "99,900 more")
        await user.press("end", "up", "=")
        await user.type("6 * 7")
        assert "99,800 more" in user.text("Variables") and "fresh = 42" in user.text("Variables")


@piloted
async def test_watches_and_watchpoints(write):
    async with debugging(
        write("def main():\n    n = 1\n    m = 0\n    n = 2\n    m = 3\nmain()"), "b 3", "r"
    ) as user:
        await user.press("e")
        await user.type("n * 10")
        assert "watch n * 10 = 10" in user.text("Variables")
        await user.press("2", "home", "down", "W", "c")
        assert user.stop.reason == "watch" and "watch n * 10 = 20" in user.text("Variables")
        await user.press("home", "x")
        assert "watch" not in user.text("Variables")


@piloted
async def test_a_watch_that_never_ends_can_be_interrupted_and_dropped(write):
    async with debugging(write("def spin():\n    while True: pass\nlast = 1"), "break 3", "run") as user:
        await user.press("2", "e", *"spin()")
        await user.pilot.press("enter")
        while "watch spin()" not in user.text("Variables"):
            await user.until(
                lambda: user.main_screen.worker.seconds_at_work > 0.3 or not user.main_screen.worker.busy
            )
            await user.pilot.press("ctrl+c")
        await user.press("down", "home")
        await user.press(".")
        assert "not tried again" in user.pane("Variables").answer[0].value.value
        await user.press("2", "x")
        assert "watch" not in user.text("Variables")


@piloted
async def test_ten_thousand_frames(write):
    program = write("""
        import sys
        sys.setrecursionlimit(20_000)
        def dive(depth):
            if depth:
                return dive(depth - 1)
            return 0  # floor
        dive(9_998)
    """)
    async with debugging(program, "break 6", "run", size=(200, 60)) as user:
        await user.press("3", "end")
        assert "9999 <module>" in user.text("Frames")
        await user.press("up", "enter")
        assert "depth = 9998" in user.text("Variables")
        await user.press("d")
        assert "depth = 9997" in user.text("Variables")


@piloted
async def test_output_stays_text_and_is_bounded(write):
    program = write(r"""
        import os, sys
        for n in range(20_000):
            print("line", n)
        print("in", end="")
        print(" two\r")
        print("\x1b[2J[bold]漢字")
        print("oops", file=sys.stderr)
        os.write(1, b"raw \xff\n")  # last
    """)
    async with debugging(program, f"break {line_of(program, '# last')}", "run", "c", size=(200, 60)) as user:
        for part in "line 19999", " in two ", r"\x1b[2J[bold]漢字", "!oops", "raw �":
            assert part in user.text("Output")
        await user.press("9", "home")
        assert user.pane("Output").count() == MAX_LINES and "held still" in user.text("Output")
        assert "line 1500" in user.text("Output")
        await user.press("end")
        assert "!oops" in user.text("Output")


@piloted
async def test_the_command_line_completes_remembers_and_repeats(shop):
    async with debugging(shop, size=(80, 24)) as user:
        entry = user.main_screen.command_line.entry
        await user.press(":", *"info st", "tab")
        assert entry.value == "info stack "
        await user.press("enter")
        assert "Stack of node 0" in user.text("Output")
        await user.press(*"rev", "tab")
        assert entry.value == "reverse-" and "reverse-next" in user.text(user.main_screen.key_bar)
        await user.press("ctrl+u")
        await user.type("next")
        await user.type("")
        assert user.stop.line == line_of(shop, "# ring")
        await user.press("up", "up")
        assert entry.value == "info stack "
        await user.press("ctrl+u")
        await user.type("print nothing")
        assert "NameError" in user.text("Output")
        await user.type("help")
        await user.press(*["pageup"] * 3)
        assert "held still" in user.text("Output") and "quit" not in user.text("Output")
        await user.press("escape", "n")
        assert user.stop.line == line_of(shop, "# served")


@piloted
async def test_the_palette_and_the_help_come_from_the_tables(shop):
    async with debugging(shop, size=(200, 60)) as user:
        assert set(COMMANDS) <= {name for name, _, _ in Commands(user.main_screen).choices()}
        await user.choose_in_palette("ctrl+p", "next")
        assert user.stop.line == line_of(shop, "# local future")
        await user.choose_in_palette("ctrl+p", "tbreak")
        assert user.main_screen.command_line.entry.value == "tbreak "
        await user.type("clerk")
        await user.press("escape", "?", "c")
        assert user.stop.reason == "step"
        shown = user.text(user.app.screen.focused)
        assert all(key.help in shown for group in KEYS.values() for key in group)
        await user.press("ctrl+c")
        await user.click(user.main_screen.key_bar, "continue")
        assert user.stop.function == "clerk"


@piloted
async def test_the_command_line_takes_a_block_typed_or_pasted(shop):
    async with debugging(shop) as user:
        await user.press(":")
        await user.type("for k in 6, 7:")
        assert user.notice.strip() == "..."
        await user.press("tab")
        await user.type("print(k * 111)")
        await user.type("")
        assert "777" in user.text("Output") and user.notice.strip() == "(stdb)"
        assert user.stop.line == line_of(shop, "# first")
        user.app.post_message(events.Paste("def f():\r\r    return 8 * 111\rprint f()\r"))
        await user.settle()
        assert "888" in user.text("Output")
        await user.type("if print(9 * 111):")
        await user.type("    pass")
        await user.press("escape", ":")
        assert user.notice.strip() == "(stdb)"
        await user.type("next")
        assert user.stop.line == line_of(shop, "# local future") and "999" not in user.text("Output")


@piloted
async def test_the_frames_of_a_failures_cause_follow_under_a_heading(write):
    path = write("""
        def lookup(key):
            return {}[key]

        def load():
            try:
                lookup("z")
            except KeyError as error:
                raise ValueError("bad") from error

        load()
    """)
    async with debugging(path, "run") as user:
        await user.press("3")
        rows = user.rows("Frames")[1:6]
        assert all(
            map(str.__contains__, rows, ["0 load", "1 <module>", "KeyError: 'z'", "2 lookup", "3 load"])
        )
        await user.click("Frames", "lookup")
        assert "▶" in user.row("Frames", "lookup") and "▷" in user.row("Source", "return {}[key]")
        await user.press("u")
        assert user.pane("Frames").item.frame == 3

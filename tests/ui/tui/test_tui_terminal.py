"""The real `stdb` on a pseudo-terminal."""

import os
import re
import signal

import pytest
from tui_driving import SAMPLES, Terminal

RESTORING = {b"\x1b[?1049h": b"\x1b[?1049l", b"\x1b[?25l": b"\x1b[?25h", b"\x1b[?1000h": b"\x1b[?1000l"}
"""The alternate screen, the cursor and the mouse."""


def assert_restored(terminal):
    assert all(terminal.raw.rindex(undo) > terminal.raw.rindex(do) for do, undo in RESTORING.items())
    assert b"Traceback" not in terminal.raw


def test_keys_in_a_burst_keep_their_order_and_a_resize_is_followed(shop):
    with Terminal(shop) as terminal:
        terminal.expect("▶     bell = Channel()")
        terminal.press("ss", "▲ pushed")
        terminal.press("g24\rbc", "breakpoint", "●", "▶     answer")
        terminal.press(":print 'qq'x\x7f * 2\rprint 6 * 7\r", "'qqqq'", " 42 ")
        terminal.resize(80, 24)
        terminal.expect("Timeline  Waits  Threads  Output", "node 1")
        terminal.child.send("quit\r")
        assert terminal.wait() == 0
        assert_restored(terminal)


def test_the_whole_screen_is_drawn_again_after_a_suspension(shop):
    with Terminal(shop) as terminal:
        terminal.expect("▶     bell", "q quit")
        terminal.child.send("\x1a")
        terminal.child.expect_exact(b"\x1b[?1049l")
        terminal.screen.reset()
        terminal.child.kill(signal.SIGCONT)
        terminal.expect("▶     bell", "node 1", "q quit")


def test_the_wheel_and_the_scroll_bar(write):
    with Terminal(write("".join(f"line_{n} = 0\n" for n in range(1, 501)))) as terminal:
        terminal.expect("▶ line_1 ")
        terminal.press("n", "▶ line_2 ", "line_1 = 0  ", "q quit")  # so that start-up is over
        for turn in range(1, 11):
            terminal.press("\x1b[<65;10;5M", f"line_{14 + 3 * turn} ")
        terminal.expect("line_31 ")
        bar = terminal.screen.display[1].index("┓") + 1
        terminal.press(f"\x1b[<0;{bar};4M", "line_50 ")
        terminal.press(f"\x1b[<32;{bar};30M\x1b[<0;{bar};30m", "line_500 ")
        terminal.press(".", "▶ line_2 ")


def test_a_running_program_shows_progress_reads_input_and_is_interrupted(write):
    program = write(r"""
        import os
        name = input("Name? ")
        print("Hello,", name)
        while True:
            os.write(2, b"\x1b[2J\x1b]0;title\x07\x1b[?1049l flood\n")
    """)
    with Terminal("-ex", "run", program) as terminal:
        terminal.expect(" running ", "Ctrl-C interrupts", "Name? ", "while True:")
        terminal.press("s", "The program is running")
        terminal.press("iÅsa\r", r"\x1b[2J")
        terminal.press("\x03", " interrupt ", "name = 'Åsa'")
        assert b"\x1b]0;title" not in terminal.raw and b"\x1b[?1049l" not in terminal.raw
        terminal.press("c", " running ", "▷")
        terminal.child.send("q")
        assert terminal.wait() == 0
        assert_restored(terminal)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_restores_the_terminal_and_ends_the_program(write, number):
    with Terminal("-ex", "run", write("import os\nprint('pid', os.getpid())\nwhile True: pass")) as terminal:
        terminal.expect(" running ", " pid ")
        program = int(re.search(r" pid (\d+)", terminal.text)[1])
        terminal.child.kill(number)
        assert terminal.wait() == 128 + number
        assert_restored(terminal)
        with pytest.raises(ProcessLookupError):
            os.kill(program, 0)


def test_no_color_sends_no_colour_and_reaches_the_program(shop):
    with Terminal(shop, env={"NO_COLOR": "1"}) as terminal:
        terminal.expect("▶     bell")
        terminal.press("rsss", "▼ spilled")
        terminal.press(":p 'is ' + __import__('os').environ['NO_COLOR']\r", "'is 1'")
        codes = {
            code for codes in re.findall(rb"\x1b\[([0-9;]*)m", terminal.raw) for code in codes.split(b";")
        }
        assert codes <= {b"", b"0", b"1", b"2", b"3", b"4", b"7", b"39", b"49"}


def test_with_no_program_the_samples_are_offered(tmp_path):
    with Terminal(cwd=tmp_path) as terminal:
        terminal.expect("Choose a sample", "bank")
        terminal.press("\r", "Variables", "node 0", "▶")
        terminal.child.send("q")
        assert terminal.wait() == 0


def test_a_bad_program_is_refused_before_the_screen_opens(write):
    with Terminal(write("def broken(:")) as terminal:
        assert terminal.wait() != 0
        assert b"program.py" in terminal.raw and b"\x1b[?1049h" not in terminal.raw


def test_the_current_line_stays_in_view_when_a_deadlock_shrinks_the_source(write):
    lines = ["import stackthreads as s", "async def main():", *["    pass"] * 11, "    await s.receive()"]
    with Terminal(write("\n".join([*lines, "s.run(main)"]))) as terminal:
        terminal.expect(" started ")
        terminal.press("c", " deadlock ", "waits for a message", "▶     await s.receive()")
        terminal.resize(80, 24)
        terminal.expect("Vars", "▶     await s.receive()")


def test_s_and_n_walk_through_the_bank():
    with Terminal(SAMPLES / "bank.py") as terminal:
        terminal.expect("▶     account, approvals =")
        terminal.press("ns", " started ", "▶         if await touch(approvals):", "stack 2")
        terminal.press("s", " blocked ", "heap 1", "waits for channel", "held by")
        terminal.press("nn", "▶     await sleep", "» cash_machine(")
        terminal.press("s", "Trace this request?", "<1.5.0>: Account.deposit(5)")
        terminal.press("s", " queued ", "▶         self.balance += amount", "1. <0.2.0>")
        terminal.press("sns", " resumed ", "◆", "▶         if await touch(approvals):")
        terminal.press("nns", "has the object", "▶         self.balance += amount")
        terminal.press("c", "exited with code 0", "after the deposit: 75")

"""What commands do with their arguments, and what they leave behind."""

import pytest
from debugger_kit import play

from stackthreads.debugger import CommandError

LOOP = """
    import sys

    def work(n):
        return n  # @work

    def outer(n):
        return work(n)

    for n in range(9):  # @loop
        outer(n)  # @call
    print(sys.argv[1:])
"""


@pytest.fixture
def loop(write):
    return write(LOOP)


def table(d):
    return {entry.number: entry for entry in d.command("info breakpoints")[0].breakpoints}


def test_a_range_of_breakpoints_holds_both_its_ends(stdb, loop):
    d = play(stdb(loop), loop, "b @work\nb @work\nb @call\nb @loop\nb outer\ndelete 2-4")
    assert list(table(d)) == [1, 5]


def test_a_temporary_breakpoint_leaves_the_table(stdb, loop):
    assert table(play(stdb(loop), loop, "tbreak @work\nrun -> breakpoint work @work")) == {}


def test_ignored_hits_are_used_up_and_a_new_run_counts_afresh(stdb, loop):
    d = play(stdb(loop), loop, "b @work\nignore 1 3\nrun -> breakpoint work @work\np n -> 3")
    assert (table(d)[1].hits, table(d)[1].ignore) == (4, 0)
    play(d, loop, "run -> breakpoint work @work\np n -> 0")
    assert table(d)[1].hits == 1


def test_a_breakpoint_cuts_a_count_of_steps_short(stdb, loop):
    play(
        stdb(loop),
        loop,
        "tb @loop\nrun -> breakpoint <module> @loop\nb @work\nnext 5 -> breakpoint work @work\np n -> 0",
    )


def test_a_backtrace_from_either_end(stdb, loop):
    d = play(stdb(loop), loop, "b @work\nrun -> breakpoint work @work")
    assert [frame.function for frame in d.command("bt 2")[0].frames] == ["work", "outer"]
    assert [frame.function for frame in d.command("bt -2")[0].frames] == ["outer", "<module>"]


def test_a_run_that_cannot_start_keeps_the_arguments_of_the_last(stdb, loop):
    d = stdb(loop, "old")
    with pytest.raises(CommandError, match="missing"):
        d.command("run new < missing")
    d.run_to_exit()
    assert d.output == "['old']\n"


def test_a_new_run_reads_the_source_again(stdb, loop):
    d = play(stdb(loop), loop, "b @work\nrun -> breakpoint work @work")
    loop.write_text(loop.read_text().replace("return n ", "return -n "))
    assert "return -n" in d.run().source


@pytest.mark.parametrize("pid", ["0.32768.0", "0.32768", f"0.1.{1 << 32}"])
def test_a_pid_that_cannot_exist_is_no_filter(stdb, loop, pid):
    with pytest.raises(CommandError, match="out of range"):
        stdb(loop).break_at("work", thread=pid)


def test_the_limits_on_commands(stdb, loop, tmp_path):
    d, itself = stdb(loop), tmp_path / "itself"
    itself.write_text(f"source {itself}\n")
    with pytest.raises(CommandError, match="nested more than 16 deep"):
        d.command(f"source {itself}")
    with pytest.raises(CommandError, match="at most 100,000 characters"):
        d.command("print " + "1" * 100_000)

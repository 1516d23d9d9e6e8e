import pytest
from debugger_kit import PROGRAMS, SAMPLES, marks, play

from stackthreads.debugger import CommandError
from stackthreads.debugger import records as r

LOOP = """
    from stackthreads import future, run, touch

    async def work(n):
        square = n * n  # @work
        return square

    async def main():
        for n in range(6):
            await touch(future(work, n, on=n % 2))  # @fork

    run(main, nodes=2)
"""


@pytest.mark.parametrize(
    "script",
    [
        "break work if n == 3\nrun -> breakpoint work @work on 1\nprint n -> 3\ncontinue -> exit 0",
        "break work node 1\nrun -> breakpoint work @work on 1\nc -> breakpoint work @work on 1\np n -> 3",
        "break work thread #PID<0.7.0>\nrun -> breakpoint work @work\nprint n -> 2\ncontinue -> exit 0",
        "b work if 0\ncondition 1 any(n == k for k in [4])\nrun -> breakpoint work @work\np n -> 4",
        "break work\nignore 1 4\nrun -> breakpoint work @work\nprint n -> 4",
        "break work\nrun -> breakpoint work @work\ncontinue 3 -> breakpoint work @work on 1\nprint n -> 3",
        "break work\ndisable\nrun -> exit 0\nenable 1\nrun -> breakpoint work @work\ndelete 1\nc -> exit 0",
        "break work\nrun -> breakpoint work @work\nclear\ncontinue -> exit 0",
        "break work if n ==  -> error bad condition\nrun -> exit 0",
        "b wrok -> error did you mean work\nb 99 -> error has 11 lines\nb no.py:1 -> error no source",
        "delete 4 -> error no breakpoint 4\nbreak work thread 1 -> error not a pid",
    ],
)
def test_conditions_filters_and_counts(stdb, write, script):
    path = write(LOOP)
    play(stdb(path), path, script)


@pytest.mark.parametrize(
    ("condition", "error"), [("1 / n > 9", "ZeroDivisionError"), ("future(len, '')", "schedule")]
)
def test_a_condition_that_raises_stops_and_says_so(stdb, write, condition, error):
    d = stdb(write(LOOP))
    d.break_at("work", condition)
    assert error in d.run().text


def test_dprintf_and_commands(stdb, write):
    d = stdb(write(LOOP))
    for line in (
        'dprintf work,"n=%d", n',
        "break work if n > 3",
        "commands",
        "silent",
        "p -n",
        "continue",
        "end",
    ):
        d.command(line)
    records = d.command("run")
    assert [x.text for x in records if isinstance(x, r.Note)] == [f"n={n}" for n in range(6)]
    assert [x.value for x in records if isinstance(x, r.Value | r.Stop)] == ["-4", "-5"]
    assert [entry.hits for entry in d.command("info breakpoints")[0].breakpoints] == [6, 2]


@pytest.mark.parametrize(
    ("program", "asked", "placed"),
    [
        ("printer", "decorator", "put"),
        ("printer", "def", "put"),
        ("printer", "docstring", "put"),
        ("shapes", "comment", "for"),
        ("shapes", "continuation", "long"),
    ],
)
def test_a_breakpoint_moves_to_a_statement(stdb, program, asked, placed):
    path = PROGRAMS / f"{program}.py"
    d = stdb(path)
    note, entry = d.command(f"break {marks(path)[asked]}")
    assert entry.places[0].line == d.run().line == marks(path)[placed]
    assert "moved" in note.text


@pytest.mark.parametrize("location", ["helper", "pkg.tools.helper", "tools.py:2", "pkg/tools.py:helper"])
def test_a_module_that_is_not_yet_imported(stdb, write, location):
    write("def helper():\n    return 1\n", "pkg/tools.py")
    d = stdb(write("def main():\n    from pkg import tools\n    tools.helper()\n\nmain()\n"))
    d.break_at(location)
    stop = d.run()
    assert (stop.file, stop.line) == ("pkg/tools.py", 2)


def test_a_function_on_one_line_stops_when_called_not_when_defined(stdb, write):
    d = stdb(write("def f(): return 1\nf()\n"))
    d.break_at(1)
    assert d.run().function == "f"


def test_a_breakpoint_in_a_library(stdb):
    d = stdb(PROGRAMS / "shapes.py")
    d.break_at("json.dumps")
    assert [d.run().function, *(frame.function for frame in d.backtrace().frames)] == ["dumps"] * 2 + [
        "main",
        "<module>",
    ]


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_a_call_of_breakpoint_stops_on_any_node(stdb, transport):
    d = stdb(SAMPLES / "pause.py", transport=transport)
    stop = d.run()
    assert (stop.reason, stop.node, stop.source.strip()) == ("breakpoint", 1, "breakpoint()")
    d.command('word = "changed"')
    d.run_to_exit()
    assert d.output == "CHANGED\n"


@pytest.mark.parametrize(
    ("program", "script"),
    [
        ("local", "catch future\nrun -> catch main @fork\ncontinue -> catch main @fork_cook"),
        ("local", "catch touch if not ready\nrun -> catch fetch @fetch\ncontinue -> exit 0"),
        ("local", "catch reply if value == 21\nrun -> catch main @reply\nnext -> step main @spawn"),
        ("local", "catch block\nrun -> catch fetch @fetch\nnext -> step fetch @fetched"),
        ("local", "catch resume if cause == 'timer'\nrun -> catch main @sleep"),
        ("local", "catch send\ncatch receive\nrun -> catch listener @listen\ncontinue -> catch main @send"),
        ("local", "catch throw\nrun -> exit 0"),
        ("printer", "catch queue if page == 'note'\nrun -> catch Printer.put @put\ncontinue -> exit 0"),
        ("busy", "catch message node 1\nrun -> catch on 1\ncontinue -> catch host @poll on 1"),
        ("shapes", "catch throw\nrun -> catch fails @raise\ncontinue -> exit 0"),
        ("shapes", "catch throw OSError\nrun -> exit 0\ncatch nothing -> error one of"),
    ],
)
def test_catchpoints(stdb, program, script):
    path = PROGRAMS / f"{program}.py"
    play(stdb(path), path, script)


def test_catch_throw_stops_once_across_touches_and_nodes(stdb, write):
    path = write("""
        from stackthreads import future, run, touch

        async def inner():
            raise ValueError("once")  # @raise

        async def middle():
            return await touch(future(inner))

        async def main():
            try:
                await touch(future(middle, on=1))
            except ValueError:
                pass

        run(main, nodes=2)
    """)
    play(stdb(path), path, "catch throw\nrun -> catch inner @raise on 1\ncontinue -> exit 0")


def test_a_watch_names_the_thread_and_line_that_wrote(stdb):
    path = PROGRAMS / "printer.py"
    d = play(stdb(path), path, "tbreak @refill\nrun -> breakpoint Printer.refill @refill")
    d.watch("self.pages")
    changes = [d.cont() for _ in range(3)]
    assert [(stop.reason, stop.by) for stop in changes] == [("watch", f"<0.{n}.0>") for n in (2, 3, 4)]
    assert (changes[1].old, changes[1].value) == ("['blank']", "['blank', 'memo']")
    assert f"printer.py:{marks(path)['put']} changed" in changes[1].text
    assert d.run_to_exit().code == 0


def test_watching_a_local_a_global_and_a_remote_field(stdb):
    path = PROGRAMS / "shapes.py"
    d = play(stdb(path), path, "tbreak @while\nrun -> breakpoint main @while\nwatch count if count > 1")
    assert (d.cont().old, d.value("count").value) == ("1", "2")
    with pytest.raises(CommandError, match="NameError"):
        d.watch("no_such_name")
    d = stdb(PROGRAMS / "branch.py")
    d.break_at(marks(PROGRAMS / "branch.py")["deposit"], temporary=True)
    d.run()
    d.watch("account.balance")
    assert [(stop.value, stop.node) for stop in (d.cont(), d.cont())] == [("70", 1), ("75", 1)]


def test_a_watch_stops_in_a_writer_that_starts_a_thread(stdb, write):
    path = write("""
        from stackthreads import future, run

        def main():
            items = [1, 2]
            future(abs, items.pop())  # @fork

        run(main)
    """)
    play(stdb(path), path, "b @fork\nrun -> breakpoint main @fork\nwatch items\nc -> watch main @fork")


def test_habits_from_gdb(stdb):
    path = PROGRAMS / "shapes.py"
    script = """
        set pagination off
        tbreak @count
        run            -> breakpoint main @count
        break +2
        disable breakpoints
        enable once 2
        continue       -> breakpoint main @bump
        p/x LIMIT * 10 -> 0x1e
        call del count -> error cannot be deleted
        return         -> error cannot skip
        continue       -> exit 0"""
    play(stdb(path), path, script)


def test_saved_breakpoints_come_back_and_spare_other_files(stdb, write, tmp_path):
    path, saved = write(LOOP, "my program.py"), tmp_path / "my breakpoints"
    first, second = stdb(path), stdb(path)
    for line in (
        "tbreak 4 node 1 if n > 2",
        "commands p n; p 'a;b'",
        "catch reply",
        "disable 2",
        'dprintf 9,f"{n}"',
    ):
        first.command(line)
    first.command(f"save breakpoints {saved}")
    first.command(f"save breakpoints {saved}")
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    second.command(f"source {saved}")
    assert second.command("info breakpoints") == first.command("info breakpoints")
    with pytest.raises(CommandError, match="holds something else"):
        first.command(f"save breakpoints {path}")

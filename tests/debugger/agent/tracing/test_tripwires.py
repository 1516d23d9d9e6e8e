"""Breakpoints are hit however their code came to run. On Python 3.11 the tracer sleeps between them."""

import importlib.util
import py_compile
import sys
from pathlib import Path

import pytest
from debugger_kit import marks, play

from stackthreads.debugger import records as r

KIT = {"PYTHONPATH": str(Path(__file__).parent)}
ONLY_311 = pytest.mark.skipif(sys.version_info >= (3, 12), reason="only Python 3.11 has tripwires")

SHAPES = """
import contextlib, types

def plain(n):
    '''Its own words.'''
    if n == 0:  # @if
        n = 5  # @body
    elif n == 1:  # @elif
        pass  # @pass
    else:
        n = (  # @lines
            n
            + 1)
    for i in range(2):  # @for
        try:  # @try
            n // i  # @raises
        except ZeroDivisionError:  # @except
            continue  # @continue
        finally:
            n += 1  # @finally
    while True:
        n -= 1  # @while
        if n < 3: break  # @shared
    with contextlib.suppress(KeyError):  # @with
        {}[n]
    match n:  # @match
        case 2:
            squares = [k * k for k in range(n)]  # @comprehension
    class Local:  # @class
        field = n  # @field
    def inner():
        return n  # @closure
    return inner()  # @return

def generated():
    yield 1
    yield 2  # @generator

@types.coroutine
def altered():
    yield  # @altered

class Thing:
    def method(self):
        return super().__init__()  # @method

def everything():
    for n in range(3):
        plain(n)
    list(generated()), list(altered()), Thing().method()
    print(plain.__doc__)

everything()  # @go
"""
PASSES = {
    "if": 3, "body": 1, "elif": 2, "pass": 1, "lines": 1, "for": 9, "try": 6, "raises": 6, "except": 3,
    "continue": 3, "finally": 6, "while": 9, "shared": 9, "with": 3, "match": 3, "comprehension": 3,
    "class": 3, "field": 3, "closure": 3, "return": 3, "generator": 1, "altered": 1, "method": 1,
}  # fmt: skip
UNWIRED = ("for", "except", "shared", "altered", "field")


def passes(d, path, names):
    numbers = {name: d.break_at(marks(path)[name]).number for name in names}
    seen = dict.fromkeys(names, 0)
    while isinstance(stop := d.command("continue")[-1], r.Stop):
        (name,) = (name for name in names if numbers[name] in stop.breakpoints)
        assert stop.line == marks(path)[name]
        seen[name] += 1
    assert d.output == "Its own words.\n"
    return seen


@pytest.mark.parametrize(
    "names", [[name for name in PASSES if name not in UNWIRED], *([name] for name in UNWIRED)], ids=str
)
@pytest.mark.parametrize("before", ["start", "tbreak @go\nrun -> breakpoint <module> @go"])
def test_each_pass_of_each_kind_of_statement_stops_once(stdb, write, names, before):
    path = write(SHAPES)
    d = stdb(path)
    d.start() if before == "start" else play(d, path, before)
    assert passes(d, path, names) == {name: PASSES[name] for name in names}


LIVE = """
import gc, sys; from tracer_kit import is_traced
def generated():
    yield 1
    yield 2  # @suspended
def target():
    return 1  # @target
def traced():
    return is_traced()
def main():
    begun = generated(); next(begun)
    if sys.argv[1:]: gc.freeze()
    breakpoint()
    print(traced())
    next(begun); del begun
    print(traced())
    target()
    print(traced())
    return 0  # @running
main()
"""


def test_frames_that_began_before_the_breakpoint_stop_too(stdb, write):
    path = write(LIVE)
    script = """
        run -> breakpoint main 12
        break @suspended
        break @running
        continue -> breakpoint generated @suspended
        continue -> breakpoint main @running
    """
    play(stdb(path, env=KIT), path, script)


@ONLY_311
@pytest.mark.parametrize("frozen", [[], ["frozen"]])
def test_the_tracer_sleeps_once_the_last_such_frame_has_gone(stdb, write, frozen):
    path = write(LIVE)
    script = """
        run -> breakpoint main 12
        break @suspended
        break @target
        continue -> breakpoint generated @suspended
        continue -> breakpoint target @target
        continue -> exit 0
    """
    output = play(stdb(path, *frozen, env=KIT), path, script).output.split()
    assert output == ["True", *[str(bool(frozen))] * 2]


def test_a_breakpoint_that_is_enabled_again_stops_a_suspended_frame(stdb, write):
    path = write(
        """
        def generated():
            yield 1  # @first
            yield 2  # @second
        begun = generated()
        next(begun)
        breakpoint()
        next(begun)
        """
    )
    script = """
        break @first
        break @second
        run -> breakpoint generated @first
        disable 2
        continue -> breakpoint <module> 6
        enable 2
        continue -> breakpoint generated @second
    """
    play(stdb(path), path, script)


def test_a_breakpoint_slows_no_other_function_if_it_was_set_first(stdb, write):
    source = """
        from tracer_kit import is_traced
        def other():
            print(is_traced())
        other()  # @call
        other()
        last = 1  # @last
    """
    path = write(source)
    script = "break @last\ntbreak @call\nrun -> breakpoint <module> @call\nstep -> step other 3"
    d = play(
        stdb(path, env=KIT), path, f"{script}\nnext -> step <module> 5\ncontinue -> breakpoint <module> @last"
    )
    assert d.output.split() == ["True", "False"]


def test_a_file_is_heard_of_however_it_is_loaded_again(stdb, write):
    library = write("def target():\n    return 1\n", "library.py")
    path = write(
        """
        import importlib, runpy, library
        library.target()
        importlib.reload(library).target()
        runpy.run_path(library.__file__)["target"]()
        space = {}
        exec(compile(open(library.__file__).read(), library.__file__, "exec"), space)
        space["target"]()
        """
    )
    d = stdb(path, env={"PYTHONDONTWRITEBYTECODE": ""})
    d.command("break library.py:2")
    assert [d.run().function, *(d.cont().function for _ in range(3))] == ["target"] * 4
    assert d.run_to_exit().code == 0
    with open(importlib.util.cache_from_source(library), "rb") as saved:
        assert b"stdb" not in saved.read()


def test_an_edit_of_the_file_does_not_change_the_running_program(stdb, write):
    source = "def target():\n    return (lambda: {})()\nbreakpoint()\nprint(target())\n"
    d = stdb(write(source.format(1)))
    d.run()
    write(source.format(2))
    d.break_at(2)
    assert d.cont().function == "target"
    assert d.run_to_exit().code == 0 and d.output == "1\n"


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_a_closure_that_crosses_nodes_keeps_and_gains_breakpoints(stdb, write, transport):
    path = write(
        """
        from stackthreads import future, run, touch
        async def main():
            def closure():
                value = 1  # @first
                return value  # @second
            for _ in range(3):
                await touch(future(closure, on=1))
        run(main, nodes=2)
        """
    )
    script = """
        break @first
        run -> breakpoint main.<locals>.closure @first on 1
        break @second
        continue -> breakpoint main.<locals>.closure @second on 1
        delete 1
        continue -> breakpoint main.<locals>.closure @second on 1
        continue -> breakpoint main.<locals>.closure @second on 1
        continue -> exit 0
    """
    play(stdb(path, transport=transport), path, script)


def test_a_function_with_a_breakpoint_runs_in_a_process_that_is_not_debugged(stdb, write):
    path = write(
        """
        from __future__ import annotations
        import marshal, subprocess, sys
        def target():
            print("ran")  # @target
        runner = "import marshal, sys; exec(marshal.loads(sys.stdin.buffer.read()))"
        subprocess.run([sys.executable, "-c", runner], input=marshal.dumps(target.__code__), check=True)
        exec(compile("def f(x: Undefined): pass", "<text>", "exec"))
        """
    )
    assert play(stdb(path), path, "break @target\nrun -> exit 0").output == "ran\n"


@pytest.mark.parametrize("condition", ["n == 7", "box.n == 7", "calls.append(n) or n == 7"])
def test_false_conditions_count_as_passes_for_going_back(stdb, write, condition):
    path = write(
        """
        class box: n = 0
        calls = []
        def target(n):
            box.n = n
            return n  # @target
        for n in range(9):
            target(n)
        """
    )
    d = play(stdb(path), path, f"break @target if {condition}\nrun -> breakpoint target @target")
    if "calls" in condition:
        assert d.value("calls").value == str(list(range(8)))
    else:
        play(d, path, "reverse-step -> step target 4\nprint n, box.n -> (7, 6)")


def test_going_back_over_passes_from_before_and_after_a_breakpoint_was_set(stdb, write):
    path = write(
        """
        def target(n):
            total = (  # @target
                n + 1)
            return total
        for n in range(4):
            target(n)
            if n == 1:
                n = n  # @half
        """
    )
    script = """
        tbreak @half
        run -> breakpoint <module> @half
        break @target
        continue -> breakpoint target @target
        continue -> breakpoint target @target
        reverse-continue -> breakpoint target @target
        print n -> 2
        reverse-continue -> breakpoint target @target
        print n -> 1
    """
    play(stdb(path), path, script)


LIBRARY = """
import types
@types.coroutine
def altered():
    for _ in range(1):
        yield
def target():
    return 1
"""


@pytest.mark.parametrize(
    ("line", "use"),
    [
        (4, "list(library.altered())"),
        (7, "t = Thread(target=reload, args=[library]); t.start(); t.join(); library.target()"),
    ],
)
def test_code_that_an_import_leaves_behind_is_found(stdb, write, line, use):
    write(LIBRARY, "library.py")
    d = stdb(write(f"from importlib import reload\nfrom threading import Thread\nimport library\n{use}\n"))
    d.command(f"break library.py:{line}")
    assert d.run().line == line


def test_a_folder_that_was_moved_with_its_bytecode(stdb, write, tmp_path):
    py_compile.compile(write(LIBRARY, "old/library.py"))
    write("import importlib, library\nlibrary.target()\nimportlib.reload(library).target()\n", "old/main.py")
    d = stdb((tmp_path / "old").rename(tmp_path / "new") / "main.py")
    d.command("break library.py:7")
    assert [d.run().function, d.cont().function] == ["target", "target"]

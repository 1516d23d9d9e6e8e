"""A breakpoint changes nothing that the program, a compiler or a coverage tool can see."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from debugger_kit import marks, play

KIT = {"PYTHONPATH": str(Path(__file__).parent)}
ONLY_311 = pytest.mark.skipif(sys.version_info >= (3, 12), reason="only Python 3.11 has tripwires")

UNCHANGED = {
    "a decorator's copy of the code": (
        """
        import types
        @types.coroutine
        def pause():
            yield  # @here
        async def main():
            await pause(); await pause()
        print(list(main().__await__()))
        """,
        "[None, None]",
    ),
    "a table keyed by code": (
        """
        import sys
        def job():
            return NAMES[sys._getframe().f_code]  # @here
        NAMES = {job.__code__: "job"}
        breakpoint()
        print(job(), job())
        """,
        "job job",
    ),
    "a metaclass's namespace": (
        """
        class Numbering(dict):
            def __missing__(self, key):
                return self.setdefault(key, len(self))
        class Meta(type):
            __prepare__ = lambda *args: Numbering(__name__="x")
        class Colour(metaclass=Meta):
            red
            green  # @here
        print(Colour.green - Colour.red)
        """,
        "1",
    ),
    "the built-in functions that are wrapped": (
        """
        import marshal, pickle, traceback
        class Codec:
            loads = marshal.loads
        try:
            compile("(", "<text>", "exec")  # @here
        except SyntaxError as error:
            frames = len(traceback.extract_tb(error.__traceback__))
        print(Codec().loads(marshal.dumps(1)), frames, pickle.loads(pickle.dumps(compile)) is compile)
        """,
        "1 1 True",
    ),
}


@pytest.mark.parametrize("case", UNCHANGED)
def test_setting_and_deleting_a_breakpoint_does_not_change_the_program(stdb, write, case):
    source, output = UNCHANGED[case]
    d = stdb(path := write(source))
    if "breakpoint()" in source:
        d.run()
    d.break_at(marks(path)["here"], temporary=True)
    assert (d.cont() if "breakpoint()" in source else d.run()).line == marks(path)["here"]
    assert d.run_to_exit().code == 0 and d.output == output + "\n"


def test_a_condition_is_evaluated_once_a_pass(stdb, write):
    path = write(
        """
        class Meter:
            reads = 0
            @property
            def count(self):
                Meter.reads += 1
                return Meter.reads
        def target(meter):
            return meter  # @target
        for _ in range(4):
            target(Meter())
        print(Meter.reads)
        """
    )
    script = "break @target if meter.count == 2\nrun -> breakpoint target @target\ncontinue -> exit 0"
    assert play(stdb(path), path, script).output == "4\n"


def test_a_program_that_restores_the_trace_function_can_still_be_stepped(stdb, write):
    path = write(
        """
        import sys
        def target():
            return 1  # @target
        saved = sys.gettrace()
        target()
        sys.settrace(saved)
        last = 1  # @last
        """
    )
    script = """
        break @target
        run -> breakpoint target @target
        break @last
        continue -> breakpoint <module> @last
    """
    play(stdb(path), path, script)


READERS = {
    "its fields": "print(target.__code__.co_names, target.__code__.co_consts, target.__code__.co_code)",
    "dis": "import dis; dis.dis(target)",
    "getattr": "print(getattr(target, '__code__').co_stacksize)",
    "the function around it": "print([getattr(c, 'co_names', c) for c in outer.__code__.co_consts])",
    "after a freeze": "import gc; gc.freeze(); print(target.__code__.co_names)",
    "its own frame": "print(target(lambda: sys._getframe(1).f_code.co_names))",
    "what the program compiled": (
        "code = compile(open(__file__).read().split('# end')[0], __file__, 'exec'); exec(code, {}); "
        "print(b'tripwire' in marshal.dumps(code))"
    ),
}


@pytest.mark.parametrize("reader", READERS)
def test_what_reads_bytecode_sees_no_tripwire(stdb, write, reader):
    path = write(
        f"""
        import marshal, sys
        def target(look=int):
            return look()  # @target
        def outer():
            def inner():
                return 1  # @inner
            return inner
        # end
        {READERS[reader]}
        target(), outer()()
        """
    )
    free = subprocess.run([sys.executable, path], capture_output=True, text=True, check=True).stdout
    script = """
        break @target if look is int
        break @inner
        run -> breakpoint target @target
        continue -> breakpoint outer.<locals>.inner @inner
        continue -> exit 0
    """
    assert play(stdb(path), path, script).output == free


@ONLY_311
def test_a_tripwire_is_laid_again_once_the_reader_has_let_go(stdb, write):
    path = write(
        """
        import inspect
        from tracer_kit import is_traced
        def target():
            return 1  # @target
        def idle(): pass
        inspect.iscoroutinefunction(target)
        print(is_traced())
        inspect.signature(target)
        print(is_traced())
        def work():
            for _ in range(30_000): idle()
        work()
        print(is_traced())
        target()
        """
    )
    d = play(stdb(path, env=KIT), path, "break @target\nrun -> breakpoint target @target")
    assert d.output.split() == ["False", "True", "False"]


def test_numba_compiles_a_function_with_a_breakpoint(stdb, write):
    if importlib.util.find_spec("numba") is None:
        pytest.skip("it needs numba")
    path = write(
        """
        import numba
        def double(n):
            return 2 * n  # @here
        print(double(1), numba.njit(double)(2))
        """
    )
    script = "break @here\nrun -> breakpoint double @here\ncontinue -> exit 0"
    assert play(stdb(path), path, script).output == "2 4\n"


def test_pytest_reports_the_coverage_of_a_free_run_and_a_breakpoint_stops(stdb, write, tmp_path):
    pytest.importorskip("pytest_cov")
    write("def half(n):\n    if n:\n        return n / 2\n    return 0\n", "library.py")
    write("import library\ndef test_half():\n    assert library.half(2) == 1\n", "test_library.py")
    arguments = ["--cov=library", "--cov-branch", "--cov-report=term-missing", "-p", "no:cacheprovider"]
    path = write(f"import os, pytest\nos.chdir({str(tmp_path)!r})\npytest.main({arguments})\n")
    free = subprocess.run([sys.executable, path], capture_output=True, text=True, check=True).stdout
    (row,) = (line for line in free.splitlines() if line.startswith("library.py"))
    d = play(stdb(path), path, "break library.py:3\nrun -> breakpoint half 3\ncontinue -> exit 0")
    assert "67%" in row and row in d.output

"""Real programs give the same results free and under the debugger, stopping at breakpoints on the way.

STDB_TEST_MODULES names other modules of the standard library's test suite, as in "test_io test_os".
"""

import ast
import os
import re
import shutil
import sysconfig
from pathlib import Path

import pytest
from comparing import debugged, under_python

LIBRARY = Path(sysconfig.get_path("stdlib"))
MODULES = "test_contextlib test_contextlib_async test_copyreg test_exception_group test_genericpath test_with"
BREAKPOINTS = 12


def assert_same(path, *args, stdin="", varies="^$"):
    """With breakpoints in functions all over the file. A copy of a library's file counts as the program's."""
    tree = ast.parse(path.read_bytes())
    functions = [node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
    commands = []
    for number, function in enumerate(functions[:: len(functions) // BREAKPOINTS + 1], 1):
        line = function.body[-1].lineno
        commands += [f"break {line} if False"] if number % 3 == 0 else [f"tbreak {line}"]
    commands += ["run", *["info locals", "backtrace", "continue"] * (BREAKPOINTS + 1)]
    free = under_python(path, *args, cwd=path.parent, stdin=stdin, env={"PYTHONHASHSEED": "0"})
    outcome, stops = debugged(path, *args, cwd=path.parent, stdin=stdin, commands=commands)
    for expected, found in zip(free, outcome, strict=True):
        assert re.sub(varies, "", str(found)) == re.sub(varies, "", str(expected))
    return free, stops


@pytest.mark.parametrize("name", os.environ.get("STDB_TEST_MODULES", MODULES).split())
def test_a_module_of_the_standard_test_suite(tmp_path, name):
    if not (LIBRARY / "test" / f"{name}.py").exists():
        pytest.skip("this Python has no test suite")
    path = Path(shutil.copy(LIBRARY / "test" / f"{name}.py", tmp_path))
    free, stops = assert_same(path, varies=r" in \d+\.\d+s|0x[0-9a-f]+")
    assert "Ran " in free.stderr and stops


@pytest.mark.parametrize(
    ("name", "args", "stdin"),
    [
        ("calendar", ["2024"], ""),
        ("tokenize", [], "def f(x):\n    return x + 1\n"),
        ("base64", ["-e"], "some text"),
        ("ast", ["-"], "x = [1, 2]\n"),
        ("pickletools", ["--help"], ""),
    ],
)
def test_a_tool_of_the_standard_library(tmp_path, name, args, stdin):
    path = Path(shutil.copy(LIBRARY / f"{name}.py", tmp_path / f"my_{name}.py"))
    free, _ = assert_same(path, *args, stdin=stdin)
    assert free.code == 0 and free.stdout


def test_a_program_that_uses_much_of_the_library(write):
    path = write("""
        import asyncio, concurrent.futures, contextlib, decimal, doctest, io, logging, pickle, sqlite3
        import subprocess, sys, tempfile, warnings, weakref

        class Thing:
            def __reduce__(self):
                '''
                >>> type(pickle.loads(pickle.dumps(Thing()))).__name__
                'Thing'
                '''
                return Thing, ()

        def square(n):
            return decimal.Decimal(n) ** 2

        async def later(n):
            await asyncio.sleep(0)
            return square(n)

        def store(rows):
            with tempfile.TemporaryDirectory() as folder:
                with contextlib.closing(sqlite3.connect(f"{folder}/db")) as db:
                    return db.execute("select ? + ?", rows).fetchall()

        def quietly():
            with contextlib.redirect_stdout(io.StringIO()) as caught:
                print("caught")
            return caught.getvalue()

        def complain():
            logging.warning("logged")
            warnings.warn("warned")

        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            print(list(pool.map(square, range(4))))
            print(asyncio.run(later(3)), store((1, 2)), quietly(), flush=True)
        subprocess.run([sys.executable, "-c", "print('child')"])
        weakref.finalize(Thing, print, "finalized")
        complain()
        print(doctest.testmod())
    """)
    free, stops = assert_same(path)
    assert "failed=0" in free.stdout and len(stops) >= 3
    assert [stop["node"] > 0 for stop in stops if stop["function"] == "square"] == [True]

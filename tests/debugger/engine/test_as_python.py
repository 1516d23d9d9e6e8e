"""A program sees under stdb what it sees under `python`."""

import random
import zipapp

import pytest
from comparing import assert_as_python, debugged, under_python, under_stdb_run

DETAILS = """
    import sys
    loaded = sorted(name for name in sys.modules)
    names = {name: type(value).__name__ for name, value in globals().items()}
    import os, resource, signal
    print(loaded, sorted(names.items()))
    print(__file__, __package__, __spec__ and __spec__.name, globals().get("__cached__"))
    print(sys.argv, sys.orig_argv, sys.path, sys.flags.safe_path, len(sys.meta_path))
    print(sorted(os.environ.items()), resource.getrlimit(resource.RLIMIT_NOFILE))
    print(os.open(os.devnull, os.O_RDONLY), signal.getsignal(signal.SIGCHLD), signal.getsignal(signal.SIGINT))
    print(signal.pthread_sigmask(signal.SIG_BLOCK, []), __builtins__.len("abc"))
    print(sys.modules["__main__"].__dict__ is globals())
"""


@pytest.mark.parametrize(
    "words",
    [["app/tool.py"], ["./app/../app/tool.py"], ["-m", "app.tool"], ["-m", "app"]],
)
def test_the_main_module_and_its_surroundings(write, tmp_path, words):
    write(DETAILS, "app/tool.py")
    write(DETAILS, "app/__main__.py")
    assert assert_as_python(*words, "a b", "-x", cwd=tmp_path).code == 0


@pytest.mark.parametrize("name", ["app", "app.pyz"])
def test_a_folder_or_zip_archive(write, tmp_path, name):
    zipapp.create_archive(write(DETAILS, "app/__main__.py").parent, tmp_path / "app.pyz")
    assert assert_as_python(name, cwd=tmp_path).code == 0


@pytest.mark.parametrize(
    "env", [{"PYTHONSAFEPATH": "1"}, {"PYTHONHASHSEED": "random"}, {"PYTHONHASHSEED": "5"}]
)
def test_the_users_own_settings(write, tmp_path, env):
    assert assert_as_python(write(DETAILS), cwd=tmp_path, env=env).code == 0


@pytest.mark.parametrize("env", [{}, {"PYTHONUNBUFFERED": "1"}, {"PYTHONIOENCODING": "ascii:replace"}])
def test_the_standard_streams(write, tmp_path, env):
    path = write("""
        import io, sys
        for name in "stdin", "stdout", "stderr":
            s = getattr(sys, name)
            print(s, s is getattr(sys, f"__{name}__"), type(s), s.buffer, s.fileno(), s.isatty())
            print(s.errors, s.line_buffering, s.write_through, s.seekable(), getattr(s.buffer, "raw", None))
        print("é", input(), sys.stdin.read(), file=sys.__stdout__)
        sys.stdout.reconfigure(newline="\\r\\n", encoding="utf-8")
        print("é", flush=True)
        sys.stdout.buffer.write(b"bytes")
        sys.stdout = io.TextIOWrapper(sys.stdout.detach(), "utf-8")
        print("wrapped anew", end="")
        sys.stderr.close()
        try:
            print("closed", file=sys.stderr)
        except ValueError as error:
            print(error, end="")
    """)
    expected = under_python(path, cwd=tmp_path, env=env, stdin="one\ntwo")
    assert under_stdb_run(path, cwd=tmp_path, env=env, stdin="one\ntwo") == expected
    outcome, _ = debugged(path, cwd=tmp_path, env=env, stdin="one\ntwo")
    assert outcome._replace(stdout=outcome.stdout.replace("\r\n", "\n")) == expected
    assert "wrapped anew" in expected.stdout and "\r\n" in outcome.stdout


FROZEN = "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Odd(Exception):\n    n: int\n"


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("raise SystemExit('words')", 1),
        ("raise SystemExit(259)", 3),
        ("raise KeyboardInterrupt", -2),
        ("def f():\n    lenght = 1\n    return length\nf()", 1),
        ("try:\n    1 / 0\nexcept Exception as e:\n    raise ExceptionGroup('g', [e]) from e", 1),
        (f"{FROZEN}raise Odd(3)", 1),
        ("import sys\nsys.excepthook = lambda *e: print(e[0], e[2].tb_lineno, e[2].tb_next)\n1 / 0", 1),
        ("import sys\nsys.excepthook = lambda *e: sys.exit(9)\n1 / 0", 9),
        ("import sys\nsys.excepthook = lambda *e: [][0]\n1 / 0", 1),
        ("import atexit, sys\natexit.register(lambda: print(repr(sys.last_value)))\n1 / 0", 1),
        ("class A:\n    def __del__(self):\n        print(word)\nword = 'bye'\na = A()", 0),
    ],
)
def test_endings(write, tmp_path, source, code):
    assert assert_as_python(write(source), cwd=tmp_path).code == code


@pytest.mark.parametrize("words", [["program.py"], ["-m", "program"]])
def test_children_of_every_start_method(write, tmp_path, words):
    write("value = 7", "beside.py")
    write("""
        import multiprocessing, sys

        class Result:
            pass

        def work():
            import beside
            return Result(), beside.value, sys.flags.safe_path, sys.argv[1:]

        if __name__ == "__main__":
            for method in "fork", "spawn", "forkserver":
                with multiprocessing.get_context(method).Pool(1) as pool:
                    result, *rest = pool.apply(work)
                    print(type(result), rest)
    """)
    assert assert_as_python(*words, "x", cwd=tmp_path).stdout.count("Result") == 3


def test_a_program_hears_of_no_checkpoint(write, tmp_path):
    path = write("""
        import os, signal, time
        heard = []
        os.register_at_fork(before=lambda: heard.append("fork"))
        for handler in signal.SIG_DFL, lambda *_: heard.append("child"):
            signal.signal(signal.SIGCHLD, handler)
            for n in range(300):
                time.sleep(0.0003)  # so that checkpoints come due
        print(heard)
    """)
    commands = ["break 7", "commands 1 continue", "run"]
    assert debugged(path, cwd=tmp_path, commands=commands)[0] == (0, "[]\n", "")


def test_a_seed_seeds_random_but_not_the_programs_own_file(write, tmp_path):
    path = write("import random\nprint(random.random())")
    expected = 0, f"{random.Random(5).random()}\n", ""
    assert under_stdb_run("--seed", "5", path, cwd=tmp_path) == expected
    assert debugged("--seed", "5", path, cwd=tmp_path)[0] == expected
    assert under_stdb_run(path, cwd=tmp_path) != under_stdb_run(path, cwd=tmp_path)
    write("def seed(n): print('seeded')\ndef random(): return 4", "random.py")
    assert debugged("--seed", "5", path, cwd=tmp_path)[0] == (0, "4\n", "")


def test_forked_children_that_import_random_draw_different_numbers(write, tmp_path):
    path = write("""
        import os
        for n in range(2):
            if os.fork() == 0:
                import random
                print(random.random(), flush=True)
                os._exit(0)
            os.wait()
    """)
    assert len(set(debugged(path, cwd=tmp_path)[0].stdout.split())) == 2

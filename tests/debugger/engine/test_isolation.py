"""Nothing that a program patches reaches the agent, and none of the agent's modules reaches the program."""

import importlib.util
import sys

import pytest
from comparing import assert_as_python
from debugger_kit import play

WORK = """
def work(n):
    total = 0
    for i in range(n):
        total += i  # @add
    print("total", total)  # @print
    return total  # @return
"""
SESSION = """
    break @add if i == 150
    run -> breakpoint work @add
    print [total, {"n": n}] -> [11175, {'n': 200}]
    info locals
    backtrace
    advance @print -> step work @print
    next -> step work @return
    continue -> exit 0
"""

EVERYTHING = """
import builtins, importlib, sys
from types import FunctionType, BuiltinFunctionType
names = '''os os.path posix time io select signal socket pickle fcntl stat threading _thread random re ast dis
    inspect functools itertools contextlib dataclasses collections zlib gc warnings codecs marshal linecache
    tokenize struct weakref traceback'''.split()
modules, used, saved = [importlib.import_module(name) for name in names], [], []
def trap(name):
    def call(*args, **named):
        used.append(name)
        raise AssertionError(name)
    return call
for module in modules:
    kinds = FunctionType, BuiltinFunctionType
    saved += [(module, name, value) for name, value in vars(module).items() if type(value) in kinds]
saved += [(builtins, name, getattr(builtins, name)) for name in
    "open len sorted max any all repr compile eval exec getattr isinstance id next iter __import__".split()]
saved += [(sys, name, getattr(sys, name)) for name in ("exit", "_getframe", "getrecursionlimit", "audit")]
for module, name, _ in saved:
    setattr(module, name, trap(name))
work(200)
for module, name, original in saved:
    setattr(module, name, original)
print(used)
"""

PATCHES = {
    "unittest.mock": """
from unittest import mock
with mock.patch("time.monotonic", side_effect=[1.0]), mock.patch("builtins.open") as opened:
    import time
    work(200)
    assert time.monotonic() == 1.0 and not opened.called
""",
    "sys": """
import sys
kept = dict(sys.modules)
sys.modules.clear(), sys.meta_path.clear(), sys.path.clear()
work(200)
assert not sys.modules, sys.modules
sys.modules.update(kept)
""",
    "socket": "import socket\nsocket.setdefaulttimeout(0)\nwork(200)\n",
    "pyfakefs": """
from pyfakefs.fake_filesystem_unittest import Patcher
with Patcher() as patcher:
    work(200)
    assert patcher.fs.listdir("/") == ["tmp"]
""",
    "freezegun": """
import freezegun, time
with freezegun.freeze_time("2000-01-01", auto_tick_seconds=1):
    before = time.time()
    work(200)
    assert time.time() - before == 1
""",
    "time_machine": "import time_machine\nwith time_machine.travel(0, tick=False):\n    work(200)\n",
    "gevent": """
from gevent import monkey
monkey.patch_all()
import gevent
gevent.spawn(work, 200).get()
""",
}


@pytest.mark.parametrize("library", PATCHES)
def test_a_patch_does_not_reach_the_agent(stdb, write, library):
    if importlib.util.find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    path = write(WORK + PATCHES[library])
    assert play(stdb(path), path, SESSION).output == "total 19900\n"


def test_the_agent_calls_none_of_the_programs_functions(stdb, write):
    path = write(WORK + EVERYTHING)
    assert play(stdb(path), path, SESSION).output == "total 19900\n[]\n"


def test_a_mocked_process_id_gets_nobody_killed(stdb, write):
    path = write("""
        import os, posix, subprocess, sys
        bystander = subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"])
        os.getpid = posix.getpid = lambda: bystander.pid
        for i in range(60):
            x = i  # @loop
        print(bystander.poll())
    """)
    d = play(stdb(path), path, "break @loop\ncommands 1 continue\nrun -> exit 0")
    assert d.output == "None\n"


def test_the_programs_files_may_have_the_names_of_standard_modules(stdb, write, tmp_path):
    names = "random signal pickle select socket typing ast dis inspect dataclasses ctypes copy token"
    names = [name for name in names.split() if name not in sys.builtin_module_names]
    for name in names:
        write(f"own = {name!r}", f"{name}.py")
    path = write(f"{WORK}\nprint([__import__(name).own for name in {names}])\nwork(200)")
    assert assert_as_python(path, cwd=tmp_path).code == 0
    d = play(stdb(path, env={"PYTHONPATH": str(tmp_path)}), path, SESSION)
    assert d.output == f"{names}\ntotal 19900\n"


def test_the_programs_values_are_known_by_their_types(stdb, write):
    d = stdb(
        write("""
        import array, collections.abc, copyreg, dataclasses, pickle

        @dataclasses.dataclass
        class Point:
            x: int
            secret: str = dataclasses.field(repr=False)

        point, queue = Point(1, "hidden"), collections.deque(range(10**5))
        copyreg.pickle(Point, lambda point: (int, ("7",)))
        breakpoint()
    """)
    )
    d.run()
    assert d.value("point").value == "Point(x=1)"
    assert d.value("queue").value.endswith("(100,000 in all)])")
    assert d.value("pickle.loads(pickle.dumps(point))").value == "7"
    assert d.value("isinstance(array.array('b'), collections.abc.MutableSequence)").value == "True"


def test_warnings_as_errors_do_not_reach_the_agent(stdb, write):
    path = write("""
        import faulthandler, warnings
        faulthandler.dump_traceback_later(1000)  # an OS thread that Python does not know
        filters = warnings.filters[:]
        x = 1
        y = 2  # @last
        assert warnings.filters == filters
    """)
    script = "break @last\nrun -> breakpoint <module> @last\nprint x is 1 -> True\ncontinue -> exit 0"
    assert play(stdb(path, env={"PYTHONWARNINGS": "error"}), path, script).output == ""

"""Each row meets the world, and is then gone back over and run again by a copy."""

import sys
import textwrap

import pytest
from debugger_kit import play

from stackthreads.debugger import CommandError
from stackthreads.debugger.boundary import kernel_guard

needs_guard = pytest.mark.skipif(not kernel_guard.support().calls, reason="the kernel offers no guard")

PROGRAM = """
import asyncio, datetime, logging, os, pathlib, random, secrets, select, shutil, socket, sqlite3, subprocess
import sys, tempfile, threading, time, uuid

def meet():
{body}

def main():
    before = 0  # @before
    seen = repr(meet())  # @meet
    after = 1  # @after
    last = 2  # @last

main()
"""


def program(write, body):
    return write(PROGRAM.format(body=textwrap.indent(textwrap.dedent(body).strip(), "    ")))


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


RECORDED = {
    "clocks": """
        time.sleep(0.01)
        now = datetime.datetime.now(datetime.UTC), datetime.datetime.today(), datetime.datetime.utcnow()
        return time.time(), time.monotonic_ns(), time.localtime(), time.strftime("%s"), now""",
    "entropy": """
        drawn = random.Random().random(), random.SystemRandom().random()
        return uuid.uuid4(), uuid.uuid1(), secrets.token_hex(), drawn, os.getpid()""",
    "files": """
        pathlib.Path("old").write_text(old := secrets.token_hex())
        with open("old", "r+") as file:
            text = file.read(5)
            file.seek(0)
            file.write("spoilt")
        os.rename("old", "new")
        try:
            open("old")
        except FileNotFoundError as error:
            return text, error, error.filename, os.stat("new"), os.path.getmtime("new")""",
    "folders": """
        with tempfile.TemporaryDirectory(dir=".") as folder, tempfile.NamedTemporaryFile(dir=folder) as file:
            shutil.copy(__file__, folder)
            return file.name, list(os.walk(folder)), list(pathlib.Path(folder).glob("*.py"))""",
    "logging": """
        logging.basicConfig(filename="log", format="%(asctime)s %(process)d %(message)s")
        logging.warning("once")
        return open("log").read()""",
    "sqlite": """
        db = sqlite3.connect("db")
        with db:
            db.execute("create table t (a, b)")
            db.executemany("insert into t values (?, random())", ((time.time(),) for _ in range(3)))
        cursor = db.cursor().execute("select * from t")
        rows = cursor.fetchone(), list(cursor), cursor.description, db.total_changes
        db.row_factory = sqlite3.Row
        named = [dict(row) for row in db.execute("select a, b as 'the b' from t").fetchall()]
        try:
            db.execute("nonsense")
        except sqlite3.OperationalError as error:
            db.close()
            return rows, named, error""",
    "standard input": "return input(), sys.stdin.readline()",
    "sockets": """
        with socket.create_server(("127.0.0.1", 0)) as server:
            near = socket.create_connection(("localhost", server.getsockname()[1]), timeout=5)
            far, address = server.accept()
        near.sendall(os.urandom(8) + b"\\n")
        ready = select.select([near, far], [], [], 5)[0] == [far]
        with near, far, far.makefile("rb") as file:
            return file.read(9), address, ready""",
    "subprocess": """
        done = subprocess.run("echo x >> log; date +%N; cat", shell=True, input=b"in", capture_output=True)
        return done.stdout, os.system("echo y >> log")""",
    "asyncio": """
        def job(name):
            with open(name, "a") as file:
                file.write("x")
            return time.time()

        async def serve(reader, writer):
            writer.write(os.urandom(4))
            writer.close()

        async def both():
            async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
                _, port = server.sockets[0].getsockname()
                reader, writer = await asyncio.open_connection("localhost", port)
                child = await asyncio.create_subprocess_shell("date +%N", stdout=subprocess.PIPE)
                jobs = [asyncio.to_thread(job, name) for name in "abc"]
                done, _ = await asyncio.wait([asyncio.create_task(asyncio.sleep(0.01, n)) for n in range(9)])
                found = await asyncio.gather(reader.read(), child.communicate(), *jobs)
                writer.close()
                return found, [task.result() for task in done]

        return asyncio.run(both())""",
    "from_asyncio": """
        import stackthreads

        async def fetch():
            await asyncio.sleep(0.01)
            return await asyncio.to_thread(time.time)

        async def first():
            return await stackthreads.from_asyncio(fetch), stackthreads.now()

        return stackthreads.run(first)""",
}


@pytest.mark.parametrize("name", RECORDED)
def test_the_past_is_the_one_that_was(stdb, write, tmp_path, name):
    path = program(write, RECORDED[name])
    d = stdb(path, cwd=tmp_path)
    d.command("tbreak main")
    d.move("run")
    d.send_input("one\ntwo\n")
    play(d, path, "tbreak @last\ncontinue -> breakpoint main @last")
    seen, world = d.value("seen").value, files(tmp_path)
    play(d, path, "reverse-next 3 -> step main @before\nnext 2 -> step main @after")
    assert d.value("seen").value == seen
    assert files(tmp_path) == world
    assert d.run_to_exit().code == 0


UNAVAILABLE = {
    "thread": (
        "shared = []\nthread = threading.Thread(target=shared.append, args=[1])\n"
        "thread.start()\nthread.join()",
        "an OS thread ran beside the program at program.py:7",
    ),
    "job": (
        "async def job(shared):\n    await asyncio.to_thread(shared.append, 1)\nasyncio.run(job([]))",
        "could use the program's state at program.py:6",
    ),
    "handler": (
        "import signal\nsignal.signal(signal.SIGUSR1, lambda *_: None)\nos.kill(os.getpid(), signal.SIGUSR1)",
        "a signal handler ran at program.py:7",
    ),
    "fork": ("os.wait() if os.fork() else os._exit(0)", "forked at program.py:5"),
    "C write": (
        "import ctypes\nctypes.CDLL(None).unlink(b'log')\nopen('log', 'w').close()",
        "reached outside at program.py:6",
    ),
    "C read of a descriptor": (
        "import ctypes\nctypes.CDLL(None).read(os.open(__file__, 0), ctypes.create_string_buffer(4), 4)",
        "reached outside at program.py:6",
    ),
    "C clock": (
        "import ctypes\nctypes.CDLL(None).gettimeofday(now := ctypes.create_string_buffer(16), 0)\n"
        "return now.raw",
        "`seen` in main",
    ),
    "C clock, printed": (
        "import ctypes\nctypes.CDLL(None).gettimeofday(now := ctypes.create_string_buffer(16), 0)\n"
        "print(now.raw.hex())",
        "it called print with other data at program.py:7",
    ),
    "shared file": (
        "import mmap\nwith open('map', 'w+b') as file:\n    file.truncate(8)\n"
        "    mmap.mmap(file.fileno(), 8)[0] += 1",
        "at program.py:8",
    ),
}


@needs_guard
@pytest.mark.parametrize("name", UNAVAILABLE)
def test_a_stretch_that_cannot_be_repeated_is_refused(stdb, write, tmp_path, name):
    body, words = UNAVAILABLE[name]
    path = program(write, body)
    d = play(stdb(path, cwd=tmp_path), path, "tbreak @last\nrun -> breakpoint main @last")
    world = files(tmp_path)
    with pytest.raises(CommandError) as refusal:
        d.move("reverse-continue")
    assert words in str(refusal.value)
    assert files(tmp_path) == world
    assert d.run_to_exit().code == 0


@pytest.mark.parametrize(
    ("body", "script"),
    [
        ("open('log', 'a').write(str(time.time()))", "reverse-next 3 -> step main @before"),
        ("import ctypes", "reverse-continue -> error the C code of _ctypes"),
    ],
)
def test_with_no_guard_only_what_python_can_see_runs_again(stdb, write, tmp_path, monkeypatch, body, script):
    monkeypatch.setattr("stackthreads.debugger.boundary.seccomp_filter.build", lambda: None)
    path = program(write, body)
    d = play(stdb(path, cwd=tmp_path), path, "tbreak @last\nrun -> breakpoint main @last")
    world = files(tmp_path)
    play(d, path, script)
    assert files(tmp_path) == world


def test_a_checkpoint_holds_no_lock_or_connection(stdb, write, tmp_path):
    path = write("""
        import fcntl, socket
        near, far = socket.socketpair()
        file = open("lock", "w")
        fcntl.flock(file, fcntl.LOCK_EX)
        held = True  # @held
        near.close()
        file.close()
        far.settimeout(5)
        fcntl.flock(open("lock"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert far.recv(1) == b""
    """)
    script = "tbreak @held\nrun -> breakpoint <module> @held\nrn -> step <module> 4\ncontinue -> exit 0"
    play(stdb(path, cwd=tmp_path), path, script)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc/self/maps")
def test_a_copy_has_shared_memory_of_its_own(stdb, write):
    path = write("""
        import mmap
        counter = mmap.mmap(-1, 8)
        first = 1  # @first
        counter[0] += 1  # @add
        print(counter[0])  # @print
    """)
    script = """
        tbreak @first
        run          -> breakpoint <module> @first
        next 2       -> step <module> @print
        reverse-next -> step <module> @add
        p counter[0] -> 0
        continue     -> exit 0"""
    assert play(stdb(path), path, script).output == "1\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc/self/maps")
def test_touching_a_mapped_file_is_refused_at_its_line(stdb, write, tmp_path):
    path = write("""
        import mmap
        with open("map", "w+b") as file:
            file.truncate(8)
            counter = mmap.mmap(file.fileno(), 8)
        first = 1  # @first
        counter[0] += 1
        last = 2  # @last
    """)
    script = """
        break @first
        break @last
        run          -> breakpoint <module> @first
        continue     -> breakpoint <module> @last
        reverse-next -> error shares with a file or a process at program.py:6
        continue     -> exit 0"""
    play(stdb(path, cwd=tmp_path), path, script)
    assert (tmp_path / "map").read_bytes()[0] == 1


def test_a_dbm_database_is_refused_and_left_alone(stdb, write, tmp_path):
    pytest.importorskip("dbm.ndbm", exc_type=ImportError)
    path = write("""
        import dbm.ndbm
        db = dbm.ndbm.open("store", "c")
        first = 1  # @first
        db["count"] = db.get("count", b"") + b"+"; db.close()
        last = 2  # @last
        print(dbm.ndbm.open("store")["count"])
    """)
    script = """
        tbreak @first
        tbreak @last
        run          -> breakpoint <module> @first
        reverse-next -> error opened a dbm database at program.py:2
        continue     -> breakpoint <module> @last
        reverse-next -> error at program.py:4
        continue     -> exit 0"""
    assert play(stdb(path, cwd=tmp_path), path, script).output == "b'+'\n"


def test_what_a_signal_handler_raises_inside_the_recorder_reaches_the_program(stdb, write):
    path = write("""
        import os, signal, time

        def expire(*_):
            global has_rung
            has_rung = True
            raise ValueError

        signal.signal(signal.SIGALRM, expire)
        null = os.open(os.devnull, os.O_WRONLY)
        for turn in range(2000):
            has_rung = False
            try:
                signal.setitimer(signal.ITIMER_REAL, 2e-5)
                while not has_rung:
                    time.time(), os.getpid(), os.access(os.devnull, 0), os.write(null, bytearray(1))
            except ValueError:
                continue
            raise SystemExit("it was lost")
    """)
    assert stdb(path).run_to_exit().code == 0


def test_recording_does_not_show(stdb, write):
    path = write("""
        import inspect, os, pickle, signal, time, traceback

        class Clock:
            read = time.monotonic

        assert Clock().read() > 0 and inspect.isbuiltin(time.time)
        assert repr(time.time) == "<built-in function time>"
        assert pickle.loads(pickle.dumps(os.stat)) is os.stat
        assert os.stat in os.supports_fd and "dir_fd" in inspect.signature(os.stat).parameters
        signal.signal(signal.SIGUSR1, print)
        assert signal.getsignal(signal.SIGUSR1) is print
        for fail in lambda: os.stat("/nothing"), lambda: open("/nothing"):
            try:
                fail()
            except OSError as error:
                assert len(traceback.extract_tb(error.__traceback__)) == 2
    """)
    assert stdb(path).run_to_exit().code == 0


def test_a_call_that_a_class_kept_before_the_program_began_is_recorded(stdb, write):
    early = write("import time\nclass Clock:\n    now = staticmethod(time.time)", "site/sitecustomize.py")
    path = write("from sitecustomize import Clock\nseen = Clock().now()\nx = 1  # @one\nx = 2  # @two")
    d = play(
        stdb(path, env={"PYTHONPATH": str(early.parent)}),
        path,
        "tbreak @two\nrun -> breakpoint <module> @two",
    )
    seen = d.value("seen").value
    assert play(d, path, "reverse-next -> step <module> @one").value("seen").value == seen

"""A search has no effect outside itself."""

import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from stackthreads import future, run, wait_any
from stackthreads.debugger.boundary import kernel_guard
from stackthreads.debugger.boundary.effects import effect_of
from stackthreads.debugger.explore import explore
from stackthreads.debugger.explore.sandbox.limits import Limits
from stackthreads.debugger.runtimes.choices import CannotExplore

PROGRAM = """import ctypes, logging.handlers, os, pathlib, shutil, socket, sqlite3, subprocess, sys, tempfile
async def main():
    inbox = Channel()
    for node in (1, 2):
        spawn(reply, inbox, node, on=node)
    return await touch(inbox)
winner = run(main, nodes=3)
{}
"""
LINE = "in <module> at program.py:9"
SECOND = "if winner == 2: "
needs_kernel = pytest.mark.skipif(not kernel_guard.support().calls, reason="needs seccomp")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture
def explored(cli, write):
    return lambda line, *words: cli(write(PROGRAM.format(line)), "--runs", 12, *words)


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def is_quiet(end):
    return not select.select([end], [], [], 0)[0]


@pytest.mark.parametrize(
    ("call", "effect"),
    [
        ("open('new', 'w')", "write new"),
        ("pathlib.Path('old').write_text('')", "write old"),
        ("os.remove('old')", "remove old"),
        ("os.chmod('old', 0)", "change the mode of old"),
        ("shutil.move('old', tempfile.gettempdir())", "rename old to"),
        ("os.symlink(os.getcwd(), link := tempfile.mktemp()); open(link + '/new', 'w')", "write /"),
        ("sqlite3.connect('new')", "open for writing the database new"),
        pytest.param("os.mkfifo('new')", "create /", marks=needs_kernel),
        pytest.param("ctypes.CDLL(None).unlink(b'old')", "remove /", marks=needs_kernel),
        pytest.param("sqlite3.connect('').execute('attach \"new\" as n')", "write /", marks=needs_kernel),
        pytest.param("os.system('echo >> old')", "write /", marks=needs_kernel),
        pytest.param("subprocess.run(['sh', '-c', 'rm old; true'])", "remove /", marks=needs_kernel),
    ],
)
def test_a_write_is_stopped_before_it_happens_and_its_line_is_named(explored, call, effect):
    Path("old").write_text("kept")
    code, out, err = explored(SECOND + call)
    assert (code, out) == (2, "")
    assert f"would {effect}" in err and LINE in err and "--allow-effects" in err
    assert sorted(os.listdir()) == ["old", "program.py"]
    assert Path("old").read_text() == "kept"


@pytest.mark.parametrize(
    "work", ["asyncio.to_thread(os.mkdir, 'new')", "asyncio.create_task(in_a_library())"]
)
def test_an_effect_in_a_librarys_task_is_put_at_the_line_that_waits(cli, write, tmp_path, work):
    library = str(tmp_path / "site-packages" / "library.py")
    program = write(f"""
        import asyncio, os
        exec(compile("async def in_a_library(): os.mkdir('new')", {library!r}, "exec"))
        async def main():
            await {work}
        asyncio.run(main())
    """)
    assert "would create new, while it waited in main at program.py:6" in cli(program).err


def test_the_program_cannot_catch_the_stop(explored):
    assert explored("try: open('new', 'w')\nexcept BaseException: pass").code == 2


@pytest.mark.parametrize(
    "call",
    [
        "socket.create_connection({})",
        pytest.param(
            "subprocess.run([sys.executable, '-c', \"import socket; socket.create_connection({})\"])",
            marks=needs_kernel,
        ),
    ],
)
def test_a_server_outside_is_not_reached(explored, server, call):
    host, port = server.getsockname()
    code, _, err = explored(call.format((host, port)))
    assert code == 2
    assert f"would connect to {host}:{port}" in err and LINE in err
    assert is_quiet(server)


@needs_linux
def test_a_server_in_a_child_process_is_the_runs_own(explored):
    code, _, err = explored(
        "serve = 'import socket; s = socket.create_server((\"127.0.0.1\", 0))'\n"
        "serve += '; print(s.getsockname()[1]); input()'\n"
        "child = subprocess.Popen([sys.executable, '-uc', serve], stdin=-1, stdout=-1)\n"
        "socket.create_connection(('127.0.0.1', int(child.stdout.readline())))",
        "--runs",
        3,
    )
    assert (code, err) == (0, "")


def test_runs_do_not_fight_over_a_fixed_port(explored):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    line = f"with socket.create_server({address}): subprocess.run('true')"
    code, out, _ = explored(line, "--jobs", 4, "--policy", "uniform", "--runs", 40)
    assert code == 0 and "One run failed" not in out


def test_only_local_names_may_be_looked_up(tmp_path):
    names = "localhost", "::1", "db.invalid"
    allowed = [Limits(str(tmp_path)).allows(effect_of("socket.getaddrinfo", (name, 80))) for name in names]
    assert allowed == [True, True, False]


def test_a_process_outside_is_not_signalled(explored):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        code, _, err = explored(f"os.kill({other.pid}, 15)")
    assert (code, other.returncode) == (2, 0)
    assert f"would send signal 15 to process {other.pid}, {LINE}" in err


@pytest.mark.parametrize(
    "line",
    [
        "assert not os.listdir(tempfile.gettempdir()); shutil.copytree('.', tempfile.mkdtemp() + '/copy')",
        "with tempfile.TemporaryDirectory() as t: sqlite3.connect(t + '/db').execute('create table t(x)')",
        "assert subprocess.call('mkdir $TMPDIR/once', shell=True) == 0",
        "assert 'X' not in os.environ and os.path.exists('app.log'); os.environ['X'] = ''; os.chdir('/')",
        "with socket.create_server(('127.0.0.1', 0)) as s: socket.create_connection(s.getsockname()).close()",
        "child = subprocess.Popen(['sleep', '100']); child.kill(); child.wait()",
        "logging.basicConfig(filename='app.log', filemode='w'); logging.error('news')",
        "logging.handlers.RotatingFileHandler('app.log', 'a', 1, 1).handle(logging.makeLogRecord({}))",
        "import helper",
    ],
)
def test_what_stays_inside_is_allowed_and_undone(explored, write, temporary, line):
    Path("app.log").write_text("kept")
    write("", "helper.py")
    code, out, err = explored(line)
    assert (code, err) == (0, "")
    assert "One run failed" not in out
    assert sorted(os.listdir()) == ["app.log", "helper.py", "program.py"]
    assert (Path("app.log").read_text(), os.listdir(temporary)) == ("kept", [])


def test_allowed_effects_happen_one_run_at_a_time(explored):
    code, out, _ = explored(
        "os.mkdir('lock'); open('log', 'a').write('x'); os.rmdir('lock')", "--allow-effects"
    )
    assert (code, Path("log").read_text()) == (0, "x" * 12)
    assert "in 12 runs" in out


def test_runs_that_return_early_are_not_called_exhaustive(cli, write):
    program = write("""
        import os
        async def main():
            if not os.path.exists("done"):
                await wait_any(future(int, on=1), future(int, on=2))
                open("done", "w").close()
        run(main, nodes=3)
    """)
    code, out, _ = cli(program, "--allow-effects", "--runs", 40)
    assert code == 0
    assert "did not follow the plan" in out and "exhaustive" not in out


def users_of(folder):
    """The processes that have it as their working folder."""
    pids = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd") == str(folder) and int(process.name) != os.getpid():
                pids.append(int(process.name))
        except OSError:
            pass
    return pids


LEAVER = "tempfile.mkdtemp(); subprocess.run('sleep 100 &', shell=True, start_new_session=True)"


@needs_linux
@pytest.mark.parametrize("words", [[], ["--allow-effects"]])
def test_no_process_or_folder_is_left(explored, tmp_path, temporary, words):
    assert explored(LEAVER, *words).code == 0
    assert (users_of(tmp_path), os.listdir(temporary)) == ([], [])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@needs_linux
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nothing_is_left_when_the_search_is_killed(write, tmp_path, temporary, kill):
    program = write(PROGRAM.format(LEAVER + "; tempfile.mkstemp('.ready'); subprocess.run(['sleep', '100'])"))
    command = [sys.executable, "-m", "stackthreads.ui", "explore", program, "--seconds", "100"]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True) as search:
        wait_until(lambda: list(temporary.rglob("*.ready")))
        kill(search.pid, signal.SIGKILL)
    wait_until(lambda: not users_of(tmp_path) and not os.listdir(temporary))


def test_a_connection_of_the_caller_is_not_used(server):
    with socket.create_connection(server.getsockname()) as client, server.accept()[0] as accepted:
        with pytest.raises(CannotExplore, match=r"send to 127\.0\.0\.1:\d+, .* in <lambda> at"):
            explore(lambda: (run(int), client.send(b"x"), client.recv(1)))
        assert is_quiet(accepted)


def test_each_run_has_the_callers_open_files_to_itself(tmp_path):
    async def append():
        await wait_any(future(int, on=1), future(int, on=2))
        assert file.read() == b"kept"
        file.write(b"!")

    (tmp_path / "data").write_text("kept")
    with open(tmp_path / "data", "r+b", buffering=0) as file:
        assert explore(append, nodes=3, runs=5).runs == 5
    assert (tmp_path / "data").read_text() == "kept!"  # by the one run in this process

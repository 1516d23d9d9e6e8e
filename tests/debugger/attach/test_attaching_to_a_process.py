"""`stdb -p PID`, on processes that these tests start."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from debugger_kit import STDB, marks, until

from stackthreads.debugger import CommandError
from stackthreads.debugger.attach.attachment import find_program

needs_attach = pytest.mark.skipif(
    sys.version_info < (3, 14) or sys.platform != "linux" or os.uname().machine != "x86_64",
    reason="needs Python 3.14, on Linux for x86-64",
)

PRELUDE = """
import _signal, asyncio, queue, select, sys, threading, time

def state():
    owners = asyncio.BaseEventLoop, asyncio.Task, asyncio.Lock, threading.Lock, threading.Thread
    handlers = [_signal.getsignal(number) for number in (_signal.SIGIO, _signal.SIGINT, _signal.SIGTERM)]
    streams = [dict(vars(stream)) for stream in (sys.stdout, sys.stdout.buffer)]
    return [dict(vars(owner)) for owner in owners], handlers, streams, sys.breakpointhook

def ready():
    global before
    before = state()
    print("ready", flush=True)

def finish():
    print("done", state() == before, flush=True)
"""
ASYNCIO = """
async def holder(lock, reader):
    async with lock:
        line = await reader.readline()
        size = len(line)  # @woken
        size += 1  # @next

async def waiter(lock):
    async with lock:
        pass

async def main():
    reader, lock, loop = asyncio.StreamReader(), asyncio.Lock(), asyncio.get_running_loop()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    tasks = [asyncio.create_task(holder(lock, reader)), asyncio.create_task(waiter(lock), name="late")]
    await asyncio.sleep(0)
    ready()
    await tasks[1]
    finish()

asyncio.run(main())
"""
THREADS = """
plain, reentrant, jobs, held = threading.Lock(), threading.RLock(), queue.Queue(), threading.Event()

def holder():
    with plain, reentrant:
        held.set()
        while not all(thread.ident for thread in threads):
            time.sleep(0.01)
        ready()
        line = sys.stdin.readline()
        size = len(line)  # @woken
        size += 1  # @next
    jobs.put(1)

def first():
    with reentrant:
        pass

def second():
    plain.acquire()

threads = [threading.Thread(target=f, name=f.__name__) for f in (holder, first, second, jobs.get)]
for thread in threads:
    thread.start()
    held.wait()
for thread in threads[1:] + threads[:1]:
    thread.join()
finish()
"""
OURS = """
from stackthreads import Channel, future, reply, run, sleep, touch

async def worker(orders):
    line = await touch(orders)
    size = len(line)  # @woken
    size += 1  # @next

async def reader(orders):
    await sleep(0.01)
    ready()
    while not select.select([0], [], [], 0)[0]:
        await sleep(0.05)
    reply(orders, sys.stdin.readline())

async def main():
    orders = Channel()
    future(reader, orders)
    await touch(future(worker, orders, on=1))
    finish()

run(main, nodes=2)
"""
BUSY = """
async def main():
    turns = 0
    ready()
    while not select.select([0], [], [], 0)[0]:
        turns += 1
    await asyncio.sleep(0)
    size = len(sys.stdin.readline())  # @woken

asyncio.run(main())
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
EXPLAINED = {
    "asyncio": (ASYNCIO, ["waits for the task <0.3.0> late", "waits for lock `lock`", "<0.2.0> in holder"]),
    "threads": (
        THREADS,
        [
            "waits for the end of <2.0.0> first",
            "lock `reentrant` is held by <1.0.0> holder",
            "lock `plain` was taken before stdb attached",
            "waits for an item of queue",
            "not put to since stdb attached",
        ],
    ),
    "ours": (OURS, ["<0.1.0> in main", "in worker at", "waits for channel"]),
}


@pytest.fixture
def start():
    with ExitStack() as processes:

        def start(*command):
            process = processes.enter_context(subprocess.Popen(list(map(str, command)), **PIPES))
            processes.callback(process.kill)
            return process

        yield start


@pytest.fixture
def hung(start, write):
    def hung(source):
        path = write(PRELUDE + source)
        process = start(sys.executable, path)
        assert process.stdout.readline() == "ready\n"
        process.lines = marks(path)
        return process

    return hung


def batch_command(pid, *commands):
    return [*STDB, "--batch", "-p", str(pid), *(word for command in commands for word in ("-ex", command))]


def batch(pid, *commands):
    done = subprocess.run(batch_command(pid, *commands), timeout=60, input="", capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def read_until(debugger, words):
    said = ""
    while words not in said:
        assert (line := debugger.stdout.readline()), said
        said += line
    return said


def runs_on_as_before(process):
    assert process.communicate("go\n", timeout=30)[0] == "done True\n"
    assert process.returncode == 0


@needs_attach
@pytest.mark.parametrize("runtime", EXPLAINED)
def test_a_hung_process_is_explained_twice_and_runs_on(hung, runtime):
    source, wanted = EXPLAINED[runtime]
    process = hung(source)
    descriptors = os.listdir(f"/proc/{process.pid}/fd")
    for _ in range(2):
        code, said = batch(process.pid, "why" if source != OURS else "why 0.1", "info threads")
        said += batch(process.pid, "why second", "why get")[1] if source == THREADS else ""
        assert code == 0 and f"Attached to process {process.pid}" in said, said
        assert [words for words in wanted if words not in said] == [], said
        assert "lock `lock` is held" not in said
    assert os.listdir(f"/proc/{process.pid}/fd") == descriptors
    runs_on_as_before(process)


@needs_attach
@pytest.mark.parametrize("runtime", EXPLAINED)
def test_a_breakpoint_and_a_step_in_a_frame_that_began_earlier(hung, start, runtime):
    process = hung(EXPLAINED[runtime][0])
    commands = f"break {process.lines['woken']}", "continue", "next", "print size * 111"
    debugger = start(*batch_command(process.pid, *commands))
    read_until(debugger, "Breakpoint 1")
    assert process.communicate("go\n", timeout=30)[0].startswith("done ") and process.returncode == 0
    said = debugger.stdout.read()
    assert "@next" in said and "333" in said and debugger.wait() == 0, said


@needs_attach
@pytest.mark.parametrize("last", ["info nodes", "continue", "call while True: pass"])
def test_the_debuggers_death_detaches(hung, start, last):
    process = hung(ASYNCIO)
    descriptors = os.listdir(f"/proc/{process.pid}/fd")
    debugger = start(*STDB, "-p", process.pid)
    print(f"break {process.lines['woken']}\n{last}\n", file=debugger.stdin, flush=True)
    read_until(debugger, "Breakpoint 1")
    assert "being debugged already" in batch(process.pid)[1]
    debugger.kill()
    until(lambda: os.listdir(f"/proc/{process.pid}/fd") == descriptors)
    runs_on_as_before(process)


@needs_attach
def test_what_is_not_known_is_not_made_up(hung):
    process = hung(OURS.replace("nodes=2", "nodes=2, transport='process'"))
    _, said = batch(process.pid, "why 0.1", "info nodes", "backtrace")
    assert "is in another process" in said
    assert [words for words in ("has ended", "lost", "was started by") if words in said] == [], said
    runs_on_as_before(process)


@needs_attach
def test_a_task_that_never_yields_and_the_end_of_the_process(hung, start):
    process = hung(BUSY)
    commands = "print turns >= 0", "reverse-step", f"break {process.lines['woken']}", "c", "why", "c"
    debugger = start(*batch_command(process.pid, *commands))
    said = read_until(debugger, "Breakpoint 1")
    assert "<0.1.0> main at" in said and "True" in said and "has no history" in said, said
    assert (process.communicate("go\n", timeout=30)[0], process.returncode) == ("", 0)
    said = debugger.stdout.read()
    assert "@woken" in said and "is running" in said and f"Process {process.pid} has ended" in said, said


@needs_attach
def test_a_process_with_no_script(start):
    process = start(sys.executable, "-c", "answer = 42; print(flush=True); input()")
    process.stdout.readline()
    code, said = batch(process.pid, "print answer", "list")
    assert code == 0 and "42" in said and "has none" in said, said


@needs_attach
def test_a_process_that_cannot_be_attached_to_is_named_and_unharmed(start):
    disabled = sys.executable, "-X", "disable-remote-debug", "-c", "print(flush=True); input()"
    for process in start("sh", "-c", "echo; read line"), start(*disabled):
        process.stdout.readline()
        code, said = batch(process.pid)
        assert code == 2 and f"cannot attach to process {process.pid}" in said and "must run Python" in said
        process.communicate("\n")
        assert process.returncode == 0


@needs_attach
def test_a_missing_permission_says_what_to_do(start, monkeypatch):
    def refuse(pid, script):
        raise RuntimeError("cannot read the process") from PermissionError()

    monkeypatch.setattr(sys, "remote_exec", refuse)
    with pytest.raises(CommandError, match="no permission.*sudo"):
        find_program(start("cat").pid)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="for the Pythons that cannot attach")
def test_an_older_python_says_what_to_do(start):
    code, said = batch(start("cat").pid)
    assert code == 2 and "Python 3.14 or later" in said and "`stdb PROGRAM`" in said

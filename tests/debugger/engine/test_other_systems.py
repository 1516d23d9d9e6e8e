"""What differs on macOS, imitated here."""

import os
import resource
import socket
import subprocess
import threading

import pytest
from debugger_kit import STDB, is_gone, play, until

from stackthreads.debugger.agent.connection import EngineConnection


@pytest.fixture(params=["this system", "no adoption"])
def env(request, write):
    if request.param == "this system":
        return {}
    return {"PYTHONPATH": str(write("import sys\nsys.platform = 'freebsd'", "site/sitecustomize.py").parent)}


@pytest.mark.parametrize(
    ("ending", "code"), [("pass", 0), ("os._exit(3)", 3), ("os.kill(os.getpid(), 9)", -9)]
)
def test_the_exit_is_reported_after_going_back(stdb, write, env, ending, code):
    path = write(f"import os\nx = 1  # @one\nx = 2  # @two\nx = 3  # @three\n{ending}")
    script = f"""
        tbreak @three
        run -> breakpoint <module> @three
        reverse-next -> step <module> @two
        reverse-next -> step <module> @one
        continue -> exit {code}
    """
    play(stdb(path, env=env), path, script)


def test_going_back_and_quitting_leave_no_process(stdb, write, env):
    path = write("""
        import os, subprocess, sys
        x = 1
        x = 2  # @two
        child = subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"])
        x = 3  # @three
    """)
    d = play(stdb(path, env=env), path, "tbreak @two\nrun -> breakpoint <module> @two")
    first = int(d.value("os.getpid()").value)
    d.command("reverse-next")
    d.command("x = 5")
    until(lambda: is_gone(first))
    play(d, path, "advance @three -> step <module> @three")
    pids = [int(d.value(name).value) for name in ("os.getpid()", "os.getppid()", "child.pid")]
    d.command("quit")
    assert all(until(lambda pid=pid: is_gone(pid)) for pid in pids)


def test_a_signal_to_the_programs_group_spares_the_reaper(stdb, write, env):
    path = write(
        "import os, signal\nsignal.signal(15, lambda *_: os._exit(4))\nos.kill(0, 15)\nsignal.pause()"
    )
    assert stdb(path, env=env).run_to_exit().code == 4


def test_a_descriptor_stays_open_until_the_engine_has_it():
    lobby, agents_lobby = socket.socketpair()
    wires = []
    agent = threading.Thread(target=lambda: wires.append(EngineConnection.inherited(agents_lobby.detach())))
    agent.start()
    with lobby:
        _, descriptors, _, _ = socket.recv_fds(lobby, 1, 2)
        agent.join(0.05)
        early = bool(wires)
        os.write(descriptors[0], b"+")
        agent.join()
    for descriptor in descriptors:
        os.close(descriptor)
    wires[0].close()
    wires[0]._lobby.close()
    assert not early


def test_the_engine_is_not_held_to_the_programs_limit_on_files(write):
    path = write("""
        import resource
        x = 0
        for n in range(30):
            x += n
        print(resource.getrlimit(resource.RLIMIT_NOFILE)[0], x)
    """)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    commands = "-ex", "break 4", "-ex", "commands 1 continue", "-ex", "run"  # a checkpoint at each stop
    shown = subprocess.check_output(
        [*STDB, "--batch", *commands, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, hard)),
        text=True,
        timeout=60,
    )
    assert "24 435\n" in shown

"""The test driver and its fixture, as another project's tests use them."""

import socket
import subprocess
import sys
from multiprocessing.connection import Client

import pytest
from debugger_kit import PROGRAMS, SAMPLES

from stackthreads.debugger import Debugger
from stackthreads.debugger.engine.mpi_listener import RankListener


def test_the_short_form():
    with Debugger(PROGRAMS / "branch.py") as d:
        d.break_at("Account.withdraw")
        assert d.run().node == 1
        assert [d.step().reason for _ in range(2)] == ["message", "queued"]
        assert [event.kind for event in d.events()][-2:] == ["start", "queue"]


def test_a_failure_prints_the_transcript_under_coverage(write, tmp_path):
    write(
        f"""
        def test_it(stdb):
            d = stdb({str(SAMPLES / "fib.py")!r})
            d.break_at("fib", "n == 3")
            assert d.run().function == "something else"
        """,
        "test_theirs.py",
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--cov"], cwd=tmp_path, capture_output=True, text=True, timeout=100
    )
    assert "stdb transcript" in done.stdout and "(stdb) run\n" in done.stdout
    assert "assert 'fib' == 'something else'" in done.stdout


def test_the_plugin_and_the_agent_import_nothing_heavy():
    probe = "import sys, stackthreads.debugger.{}; print([m for m in {} if m in sys.modules])"
    for module, heavy in [
        ("pytest_plugin", ["stackthreads.debugger.engine", "stackthreads.scheduler", "textual"]),
        ("session", ["stackthreads.scheduler"]),
        ("agent.main", ["textual", "rich", "prompt_toolkit", "asyncio"]),
    ]:
        assert subprocess.check_output([sys.executable, "-c", probe.format(module, heavy)]) == b"[]\n"


@pytest.mark.parametrize("host", [None, "127.0.0.1"])
def test_a_caller_without_the_secret_is_turned_away(host):
    listener = RankListener(host)
    try:
        assert listener.socket.family == (socket.AF_INET if host else socket.AF_UNIX)
        with Client(listener.socket.getsockname()) as stranger:
            stranger.send({"not": "the secret"})
            assert listener.admit() is None
    finally:
        listener.close()


def test_a_pid_is_taken_as_the_timeline_prints_it(stdb):
    d = stdb(PROGRAMS / "branch.py")
    d.break_at("Account.withdraw")
    pid = d.run().thread
    short = pid.strip("<>").removesuffix(".0")
    assert short.count(".") == 1 and d.select("0.1").focus.thread == "<0.1.0>"
    assert d.select(short).focus.thread == d.why(short).waits[0].thread.pid == pid
    assert d.break_at("Account.withdraw", thread=short).thread == pid
    assert d.command(f"info pid {short}")[-1].pid == pid
    assert d.command(f"thread apply {short} 0.1 print 1.5")[0].text == f"Thread {pid}:"
    assert (d.value("1.5").value, d.backtrace().thread) == ("1.5", pid)

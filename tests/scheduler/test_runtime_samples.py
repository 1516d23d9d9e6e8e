"""The samples about processes and real nodes."""

import os
import signal
import socket
import subprocess
import sys

import pytest
from runtime_kit import finish

from stackthreads import run
from stackthreads.samples import credits, search, supervisor

SIM_AND_PROCESS = pytest.mark.parametrize("transport", ["sim", "process"])


@SIM_AND_PROCESS
def test_the_supervisor_survives_a_crash_and_a_lost_node(transport, capsys):
    run(supervisor.main, nodes=2, transport=transport)
    assert capsys.readouterr().out.splitlines() == [
        "100 // 5 = 20, from creation 1",
        "supervisor: failed",
        "100 // 10 = 10, from creation 1",
        "supervisor: node lost",
        "100 // 20 = 5, from creation 2",
    ]


@SIM_AND_PROCESS
def test_credits_hold_the_producer_back(transport, capsys):
    run(credits.main, nodes=2, transport=transport)
    consumed = [f"consumed {item}" for item in range(1, 9)]
    assert capsys.readouterr().out.splitlines() == [*consumed, "the producer was at most 3 ahead"]


@pytest.mark.parametrize("nodes", ["1", "3"])
def test_the_search_finds_every_way(nodes):
    assert subprocess.check_output([sys.executable, search.__file__, "8", nodes]) == b"8 queens: 92 ways\n"


def test_two_people_chat():
    server = subprocess.Popen(
        [sys.executable, "-m", "stackthreads.samples.chat", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        address = "127.0.0.1", int(server.stdout.readline().split()[-1])
        with socket.create_connection(address) as first, first.makefile(encoding="utf-8") as heard:
            assert heard.readline() == "* guest1 joined\n"
            with socket.create_connection(address) as second:
                second.sendall("héllo\r\n".encode())
                assert [heard.readline(), heard.readline()] == ["* guest2 joined\n", "guest2: héllo\n"]
                # Closing with lines unread would reset the connection, which asyncio may log.
                with second.makefile(encoding="utf-8") as echoed:
                    assert [echoed.readline(), echoed.readline()] == ["* guest2 joined\n", "guest2: héllo\n"]
            assert heard.readline() == "* guest2 left\n"
            os.killpg(server.pid, signal.SIGINT)
            assert finish(server) == (0, "closed\n", "")
    finally:
        server.kill()

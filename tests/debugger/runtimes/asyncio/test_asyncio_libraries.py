"""Real libraries on loopback. Their frames are hidden, yet `why` sees through them."""

import re
from pathlib import Path

import pytest
from debugger_kit import marks

from stackthreads.debugger import Debugger
from stackthreads.debugger.text import render

PROGRAM = Path(__file__).parent / "programs" / "services.py"
SOCKET = r"waits for the socket to 127\.0\.0\.1:\d+"


@pytest.mark.parametrize(
    ("library", "modules", "words"),
    [
        ("aiohttp", ["aiohttp"], SOCKET + r".*\n.*a timeout ends the wait"),
        (
            "fastapi",
            ["fastapi", "httpx", "uvicorn"],
            SOCKET + r", in AsyncClient.get\n.*a timeout ends the wait",
        ),
        ("websockets", ["websockets"], SOCKET + r", in Connection.recv"),
        ("anyio", ["anyio"], r"the tasks of anyio's TaskGroup(.|\n)*anyio's Lock is held by <0.3.0> first"),
    ],
)
def test_a_request_is_followed_from_the_client_to_the_handler(stdb, library, modules, words):
    for module in modules:
        pytest.importorskip(module)
    debugger, lines = stdb(PROGRAM, library, timeout=60), marks(PROGRAM)
    debugger.break_at(lines["handle"], temporary=True)
    debugger.break_at(lines["still"])
    handler = debugger.run()
    assert {frame.file for frame in debugger.backtrace().frames} == {"services.py"}
    assert debugger.next().thread == handler.thread
    assert debugger.cont().line == lines["still"]
    assert "lock `stock` is held by <0.1.0>" in render(debugger.why(handler.thread))
    assert re.search(words, render(debugger.why("client")))
    assert debugger.run_to_exit().code == 0 and debugger.output == "ping\npong\n"


def test_a_library_that_awaits_a_task_waits_for_it_and_not_for_its_socket(stdb):
    pytest.importorskip("aiohttp")
    debugger, lines = stdb(PROGRAM, "aiohttp", timeout=60), marks(PROGRAM)
    debugger.break_at(lines["handle"], temporary=True)
    debugger.break_at(lines["still"])
    handler = debugger.run().thread
    trace = debugger.backtrace()
    connection = trace.origins[0].creator
    assert f"{connection} was started by a library" in render(trace)
    debugger.cont()
    assert [wait.thread.pid for wait in debugger.why(connection).waits] == [connection, handler, "<0.1.0>"]


def test_a_server_that_is_run_as_a_module_is_a_library_of_the_app(write, tmp_path):
    pytest.importorskip("uvicorn")
    write("ready = False\nasync def app(scope, receive, send):\n    await receive()", "shop.py")
    with Debugger("uvicorn", "--port", "0", "shop:app", module=True, cwd=tmp_path) as debugger:
        assert (debugger.start().file, debugger.break_at(3).places[0].file) == ("shop.py", "shop.py")
        debugger.cont()
        assert [frame.function for frame in debugger.backtrace().frames] == ["app"]


def test_work_that_anyio_hands_to_an_os_thread_is_followed_there(stdb, write):
    pytest.importorskip("anyio")
    program = """
        import threading, anyio

        def query():
            threading.Event().wait()

        async def main():
            async def request():
                await anyio.to_thread.run_sync(query)

            async with anyio.create_task_group() as group:
                group.start_soon(request)

        anyio.run(main)
    """
    debugger = stdb(write(program))
    assert debugger.run().reason == "deadlock"
    request, worker = (wait.thread for wait in debugger.why("main.request").waits)
    assert request.waiting.startswith("its work in the OS thread <1.0.0>")
    assert worker.frames[0].function == "query"


def test_a_cycle_of_anyios_own_locks_is_a_deadlock(stdb, write):
    pytest.importorskip("anyio")
    program = """
        import anyio

        async def cross(first, second):
            async with first:
                await anyio.sleep(0.001)
                await second.acquire()

        async def main():
            a, b = anyio.Lock(), anyio.Lock()
            async with anyio.create_task_group() as group:
                group.start_soon(cross, a, b)
                group.start_soon(cross, b, a)
                group.start_soon(anyio.sleep, 1000)

        anyio.run(main)
    """
    stop = stdb(write(program)).run()
    assert stop.reason == "deadlock" and sum(w.in_cycle and not w.repeated for w in stop.why.waits) == 2

"""The official SDK's client, run against `stdb mcp`."""

import asyncio
import os
import re
import subprocess
import sys

import pytest
from debugger_kit import SAMPLES, STDB, until

from stackthreads.debugger.commands import COMMANDS
from stackthreads.debugger.records import Note, Output
from stackthreads.ui.mcp.transcript import KEPT, Transcript

mcp = pytest.importorskip("mcp")

SPINNER = """
import os, sys
print(os.getpid(), "\\x1b[2J", flush=True)
open("pid", "w").write(str(os.getpid()))
turns = 0
while True:
    turns += 1
"""


def converse(folder, talk):
    async def main():
        server = mcp.StdioServerParameters(command=STDB[0], args=[*STDB[1:], "mcp"], cwd=folder)
        async with mcp.Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text

            await talk(client, call)

    asyncio.run(main())


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def test_from_a_search_to_the_failure(tmp_path):
    async def talk(client, call):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert all(entry.usage in tools["command"].description for entry in COMMANDS.values())
        assert "call `debug` first" in await call("command", True, command="run")
        assert "absent.py" in await call("debug", True, program="absent.py")
        assert "absent.py" in await call("explore", True, program="absent.py")
        program = str(SAMPLES / "lost_update.py")
        assert "nodes" in await call("debug", True, program=program, nodes=0)

        schedule = re.search(r"Saved the schedule as (\S+)\. ", await call("explore", program=program))[1]
        await call("debug", program=program, replay=schedule)
        assert "AssertionError" in await call("command", command="run")
        assert "42" in await call("command", command="def double(n):\n    return 2 * n\nprint double(21)")
        assert "no command 'nonsense'" in await call("command", True, command="nonsense")
        await call("command", command="quit")
        assert "call `debug` first" in await call("command", True, command="bt")

    converse(tmp_path, talk)


def test_a_program_that_runs_on_is_interrupted_and_ends_with_the_server(tmp_path, write):
    async def talk(client, call):
        await call("debug", program=str(write(SPINNER)))
        assert "breakpoint 1" in await call("command", command="tbreak 5")
        assert re.search(r"^\[stdout\] \d+ \\x1b\[2J$", await call("command", command="run"), re.MULTILINE)
        assert "interrupted after 0.2 s" in await call("command", command="continue", timeout=0.2)
        with pytest.raises(TimeoutError):  # the client cancels
            await asyncio.wait_for(call("command", command="continue", timeout=100), 0.3)
        assert "True" in await asyncio.wait_for(call("command", command="print turns > 0"), 20)

    converse(tmp_path, talk)
    until(lambda: is_gone(int((tmp_path / "pid").read_text())))


def test_a_flood_of_output_keeps_its_ends_and_cannot_pass_for_the_debugger():
    transcript = Transcript()
    for text in "fi", "rst\n", "x\n" * KEPT, "last":
        transcript.hear(Output("stdout", text))
    transcript.hear(Note("Stopped."))
    answer = transcript.take()
    assert answer.startswith("[stdout] first\n[stdout] x\n") and answer.endswith("[stdout] last\nStopped.")
    assert "characters are left out" in answer and len(answer) < 2 * KEPT + 100
    assert transcript.take() == ""


def test_without_the_sdk_it_says_what_to_install():
    code = "import sys; sys.modules['mcp'] = None; from stackthreads.ui.cli import main; exit(main(['mcp']))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "pip install 'stackthreads[mcp]'" in done.stderr

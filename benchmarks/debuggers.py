"""The programs to debug, and the peers that debug them: pdb by its command line, and debugpy over DAP."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

import stackthreads.scheduler

PROGRAMS = Path(__file__).resolve().with_name("debugged")


def marked(program: Path, marker: str) -> list[int]:
    """The lines that end in this comment."""
    return [n for n, line in enumerate(program.read_text().splitlines(), 1) if line.endswith(f"# {marker}")]


def pdb_output(program: Path, args: list[str], commands: list[str]) -> str:
    command = [sys.executable, "-m", "pdb", program, *args]
    return subprocess.run(
        command, input="\n".join(commands), capture_output=True, text=True, check=True
    ).stdout


class Debugpy:
    """A session as an editor opens it. The program runs, with breakpoints at `lines`."""

    def __init__(
        self, program: Path, args: list[str], lines: list[int], condition: str | None = None
    ) -> None:
        self._program, self._sent, self._thread = program, 0, 0
        self._events: list[Any] = []
        self.output = ""
        self._adapter = subprocess.Popen(
            [sys.executable, "-m", "debugpy.adapter"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # it logs tracebacks as it ends
        )
        self.request("initialize", adapterID="debugpy", pathFormat="path", linesStartAt1=True)
        runtime = {"path": f"{Path(stackthreads.scheduler.__file__).parent}/**", "include": False}
        self._send("launch", program=str(program), args=args, console="internalConsole", rules=[runtime])
        self.event("initialized")
        self.break_at(lines, condition)
        self.request("configurationDone")

    def _send(self, command: str, **arguments: object) -> None:
        self._sent += 1
        body = json.dumps({"seq": self._sent, "type": "request", "command": command, "arguments": arguments})
        self._adapter.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self._adapter.stdin.flush()

    def _read(self) -> Any:
        header = self._adapter.stdout.readline()
        assert header, "debugpy has gone"
        self._adapter.stdout.readline()
        message = json.loads(self._adapter.stdout.read(int(header.partition(b":")[2])))
        if message.get("event") == "output" and message["body"].get("category") == "stdout":
            self.output += message["body"]["output"]
        elif message["type"] == "event":
            self._events.append(message)
        else:
            assert message["success"], message
        return message

    def request(self, command: str, **arguments: object) -> Any:
        self._send(command, **arguments)
        while (message := self._read()).get("request_seq") != self._sent:
            pass
        return message.get("body")

    def event(self, name: str) -> Any:
        while True:
            while not self._events:
                self._read()
            message = self._events.pop(0)
            if message["event"] == name:
                return message.get("body")
            assert message["event"] not in ("stopped", "terminated"), f"{message} came instead of {name}"

    def break_at(self, lines: list[int], condition: str | None = None) -> None:
        wanted = [{"line": line} | ({"condition": condition} if condition else {}) for line in lines]
        answer = self.request("setBreakpoints", source={"path": str(self._program)}, breakpoints=wanted)
        assert all(breakpoint["verified"] for breakpoint in answer["breakpoints"])

    def stop(self) -> None:
        self._thread = self.event("stopped")["threadId"]

    def line(self) -> int:
        return self.request("stackTrace", threadId=self._thread, levels=1)["stackFrames"][0]["line"]

    def move(self, command: str) -> None:
        self.request(command, threadId=self._thread)
        self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        with self._adapter:
            self.request("disconnect", terminateDebuggee=True)
            self._adapter.communicate()

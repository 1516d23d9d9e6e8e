"""A small editor that talks to a real `stdb dap`, and the programs that the tests debug."""

import json
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

ADAPTER = [sys.executable, "-m", "stackthreads.ui", "dap"]
PATIENCE = 30

SHOP = """
from stackthreads import Channel, future, reply, run, touch

total = 7


def double(n):
    total = n * 2  # double
    return total  # doubled


async def clerk(bell):
    name = "Zoë"
    order = await touch(bell)  # clerk waits
    return double(order)  # clerk woke


async def main():
    bell = Channel()  # first
    served = future(clerk, bell)  # fork
    stock = {"tea": [1, 2, 3], "many": list(range(2500)), "tags": {"a"}}  # stock
    # a comment
    for turn in range(5):
        price = turn * 10  # loop
    reply(bell, 21)  # ring
    print("served", await touch(served), stock["tea"], price)  # last


run(main)
"""

SPINNER = """
import os
from stackthreads import Channel, future, run, touch


async def idler():
    await touch(Channel())


async def main():
    future(idler)
    print("pid", os.getpid())
    turns = 0
    while True:
        turns += 1  # spin


run(main)
"""


def frame(message):
    content = json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(content), content)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def living_processes():
    """Each process's parent, by OS pid."""
    table = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True).stdout
    rows = [line.split() for line in table.splitlines()]
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def family(root):
    parents, found = living_processes(), [root]
    for member in found:
        found += [pid for pid, parent in parents.items() if parent == member]
    return set(found)


class Client:
    def __init__(self, folder):
        self.path = folder / "my prögram.py"
        self.process = subprocess.Popen(ADAPTER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder)
        self.expected_exit = 0
        self.history = []
        self.thread = None
        self._unclaimed = []
        self._arrivals = queue.SimpleQueue()
        self._seq = 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        """Strict, so that one stray byte on standard output fails a test."""
        source = self.process.stdout
        try:
            while header := source.readline():
                assert header.startswith(b"Content-Length: ") and source.readline() == b"\r\n", header
                self._arrivals.put(json.loads(source.read(int(header[16:])).decode()))
        finally:
            self._arrivals.put(None)

    def close(self):
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self._reader.join()
            self.process.stdout.close()

    def kill(self):
        self.expected_exit = -signal.SIGKILL
        self.process.kill()

    def _receive(self):
        try:
            message = self._arrivals.get(timeout=PATIENCE)
        except queue.Empty:
            message = None
        assert message is not None, f"nothing more came after {str(self.history[-5:])[-2000:]}"
        self.history.append(message)
        assert message["seq"] == len(self.history)
        return message

    def _claim(self, wanted):
        message = next(filter(wanted, self._unclaimed), None)
        if message is not None:
            self._unclaimed.remove(message)
            return message
        while not wanted(message := self._receive()):
            self._unclaimed.append(message)
        return message

    def send(self, command, **arguments):
        self._seq += 1
        request = {"seq": self._seq, "type": "request", "command": command, "arguments": arguments}
        self.process.stdin.write(frame(request))
        self.process.stdin.flush()
        return self._seq

    def response(self, seq):
        return self._claim(lambda message: message.get("request_seq") == seq)

    def ask(self, command, **arguments):
        response = self.response(self.send(command, **arguments))
        assert response["success"], response
        return response["body"]

    def refusal(self, command, **arguments):
        response = self.response(self.send(command, **arguments))
        assert not response["success"], response
        return response["message"]

    def event(self, name):
        return self._claim(lambda message: message.get("event") == name)["body"]

    def output(self, category):
        events = [message["body"] for message in self.history if message.get("event") == "output"]
        return "".join(body["output"] for body in events if body["category"] == category)

    def await_output(self, category, text):
        while text not in self.output(category):
            self._unclaimed.append(self._receive())

    def line(self, marker):
        lines = self.path.read_text("utf-8").splitlines()
        return next(number for number, text in enumerate(lines, 1) if text.endswith(f"# {marker}"))

    def launch(self, source, capabilities=(), **arguments):
        self.path.write_text(source, "utf-8")
        self.ask("initialize", adapterID="stdb", supportsInvalidatedEvent=True, **dict(capabilities))
        self.ask("launch", program=str(self.path), **arguments)
        self.event("initialized")

    def mark(self, *markers, **fields):
        wishes = [{"line": self.line(marker), **fields} for marker in markers]
        return self.ask("setBreakpoints", source={"path": str(self.path)}, breakpoints=wishes)["breakpoints"]

    def run_to(self, source, marker, **arguments):
        self.launch(source, **arguments)
        self.mark(marker)
        return self.go("configurationDone")

    def stopped(self):
        stop = self.event("stopped")
        self.thread = stop["threadId"]
        return stop

    def go(self, command):
        self.ask(command, threadId=self.thread)
        return self.stopped()

    def finish(self, command="continue"):
        self.ask(command, threadId=self.thread)
        code = self.event("exited")["exitCode"]
        self.event("terminated")
        return code

    def threads(self):
        return {thread["name"]: thread["id"] for thread in self.ask("threads")["threads"]}

    def frames(self, thread=None, **arguments):
        return self.ask("stackTrace", threadId=thread or self.thread, **arguments)["stackFrames"]

    def at(self):
        """The marker of the line that the stopped thread stands at."""
        return self.path.read_text("utf-8").splitlines()[self.frames()[0]["line"] - 1].rpartition("# ")[2]

    def scope(self, index=0, thread=None):
        return self.ask("scopes", frameId=self.frames(thread)[0]["id"])["scopes"][index]

    def children(self, parent, **arguments):
        body = self.ask("variables", variablesReference=parent["variablesReference"], **arguments)
        return {variable["name"]: variable for variable in body["variables"]}

    def type(self, text):
        return self.ask("evaluate", expression=text, context="repl", frameId=self.frames()[0]["id"])["result"]

"""Seeded random programs, commands and text."""

import os
import random
import subprocess
import sys

import pytest
from debugger_kit import PROGRAMS, is_gone, until

from stackthreads.debugger import CommandError, ProgramExited
from stackthreads.debugger.commands import COMMANDS, parse
from stackthreads.debugger.pids import parse_pid
from stackthreads.debugger.protocol import Program
from stackthreads.debugger.source.locations import Sources

HEAD = """\
from stackthreads import *
from stackthreads.scheduler import events, hooks

class Tally(Concurrent):
    count = 0

    @exclusive
    async def add(self, pause):
        await sleep(pause)
        self.count += 1
        return self.count

async def take(source):
    try:
        return await touch(source, timeout=0.05)
    except Timeout:
        return "late"
"""
FOOT = """
async def main():
    result = await f0(Channel(), await new(Tally, on=node_count() - 1))
    for _ in range(300):
        await touch(future(int))
    return result

log = []
def note(event):
    log.append((type(event).__name__, event.node.index, getattr(getattr(event, "thread", 0), "pid", 0)))
with hooks.listening(note, events.Blocked, events.Resumed, events.Sent, events.Taken, events.Queued):
    print(run(main, nodes={nodes}, seed={seed}))
print(log)
"""


def random_program(seed, busy=True):
    chance = random.Random(seed)
    nodes, count = chance.randint(1, 3), 5
    parts = [HEAD]
    for index in range(count):
        callee = f"f{chance.randint(index + 1, count - 1)}" if index < count - 1 else None
        simple = [
            f"reply(channel, {chance.randrange(99)})",
            "got.append(await take(channel))",
            f"await sleep({chance.choice([0, 0.01])})",
            f"got.append(await tally.add({chance.choice([0, 0.01])}))",
            "got.append((self_pid(), now()))",
            "poll()",
        ]
        forks = [
            f"got.append(await take(future({callee}, channel, tally, on={chance.randrange(nodes)})))",
            f"future({callee}, channel, tally, on={chance.randrange(nodes)})",
            f"spawn({callee}, channel, tally)",
        ]
        body = [*chance.choices(simple, k=3), *(chance.choices(forks, k=2) if callee else [])]
        chance.shuffle(body)
        parts.append(
            "\n    ".join([f"async def f{index}(channel, tally):", "got = []", *body, "return got\n"])
        )
    foot = FOOT.format(nodes=nodes, seed=chance.choice([None, seed]))
    return "\n".join([*parts, foot if busy else foot.replace("300", "1")])


@pytest.mark.parametrize("seed", range(8))
def test_a_stepped_run_equals_a_free_run(stdb, write, seed):
    path = write(random_program(seed))
    free = subprocess.run([sys.executable, path], capture_output=True, text=True, timeout=60, check=True)
    d = stdb(path)
    d.start()
    chance = random.Random(seed)
    with pytest.raises(ProgramExited):
        while True:
            d.move(chance.choice(["step", "step 9"] if seed % 2 else ["step", "next", "follow", "next 9"]))
    assert d.output == free.stdout


WORDS = [
    "",
    "",
    "",
    "1",
    "2",
    "-1",
    "f1",
    "take",
    "<0.1.0>",
    "0.2.0",
    "got",
    "all",
    "on",
    "reply",
    "got = 1",
    "22",
]
SPARED = {"quit", "source", "save breakpoints", "commands", "input"}


@pytest.mark.parametrize("seed", range(6))
def test_random_commands_never_hang_or_crash(stdb, write, seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # some commands save files
    d = stdb(write(random_program(seed, busy=False)), transport="process" if seed % 3 == 0 else "sim")
    chance = random.Random(seed)
    names = [name for name in COMMANDS if name not in SPARED] + ["step", "next", "follow"] * 15
    d.start()
    first = int(d.value("__import__('os').getpgrp()").value)
    for _ in range(150):
        try:
            d.command(f"{chance.choice(names)} {chance.choice(WORDS)}")
        except CommandError as error:
            assert "cannot answer" not in str(error) and "died" not in str(error)
            if "not running" in str(error):
                d.command("start")
    assert f"{os.sep}debugger{os.sep}agent" not in d.output
    d.close()
    until(lambda: is_gone(first))


def test_the_parsers_take_any_text():
    chance = random.Random(0)
    pieces = [
        *COMMANDS,
        *" \t:.,<>#-=\"'\\\0\x1b²٣",
        "PID",
        "if",
        "9" * 5000,
        "local.py",
        "main",
        "\ud800",
        "12",
    ]
    sources = Sources(Program(str(PROGRAMS / "local.py")), lambda *request: None, print)
    accepted = 0
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 5)))
        for parser in parse, parse_pid, sources.locate:
            try:
                accepted += parser(text) is not None
            except CommandError as error:
                assert str(error)
    assert accepted > 100


def test_every_command_takes_any_argument(stdb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance = random.Random(1)
    pieces = [*" :.,<>-=\"'\\\0²(", " if ", " thread ", " node ", "9" * 5000, "main", "\ud800", "12", "0.1.0"]
    d = stdb(PROGRAMS / "local.py")
    d.start()
    for name, entry in COMMANDS.items():
        for _ in range(0 if name in ("quit", "commands") or entry.group == "Going back" else 12):
            try:
                d.command(f"{name} {''.join(chance.choices(pieces, k=chance.randint(1, 4)))}")
            except CommandError as error:
                assert "cannot answer" not in str(error)
    d.command("set args")
    d.delete()
    assert d.move("start x").function == "main"

"""From a failure that `stdb explore` has found, back to its cause inside a library."""

import os
import shlex
import subprocess

from debugger_kit import STDB

LIBRARY = """
    import asyncio

    class Turnstile:
        def __init__(self):
            self.inside = 0

        async def enter(self):
            if not self.inside:
                await asyncio.sleep(0)
                self.inside += 1
"""
PROGRAM = """
    import asyncio
    from turnstile import Turnstile

    async def visit(gate, delay):
        await asyncio.sleep(delay)
        await gate.enter()

    async def main():
        gate = Turnstile()
        total = sum(range(3_000_000))  # the timer that looks for a spin rings here
        await asyncio.gather(visit(gate, 0.01), visit(gate, 0.02))
        assert gate.inside == 1

    asyncio.run(main())
"""


def test_the_printed_command_leads_back_into_the_library(write, tmp_path):
    library, path = write(LIBRARY, "site-packages/turnstile.py"), write(PROGRAM)

    def run(*words):
        env = {**os.environ, "PYTHONPATH": str(library.parent)}
        done = subprocess.run(
            [*STDB, *words], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=90
        )
        return done.stdout + done.stderr

    found = run("explore", "--seconds", "60", path.name)
    _, *options, program = shlex.split(next(line for line in found.splitlines() if "stdb --replay" in line))
    commands = [
        "reverse-step", "set libraries on", "watch gate.inside", "reverse-continue", "reverse-continue",
        "delete", "reverse-finish", "set libraries off", "present",
    ]  # fmt: skip
    text = run("--batch", *options, *(f"-ex={each}" for each in commands), program)
    for words in (
        "Uncaught AssertionError",
        "main at program.py:12  [in the past]",
        "turnstile.py:10 is about to change gate.inside from 1 to 2",
        "turnstile.py:10 is about to change gate.inside from 0 to 1",
        "visit at program.py:6  [in the past]",
        "This is the present again",
    ):
        _, seen, rest = text.partition(words)
        assert seen, (words, text)
        text = rest

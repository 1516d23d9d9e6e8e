import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest


class Ended(NamedTuple):
    code: int
    text: str


@pytest.fixture
def stdb(tmp_path):
    """The command in an empty folder. A process of its own keeps the simulation's patches out of this one."""

    def call(*words):
        command = [sys.executable, "-m", "stackthreads.ui", *map(str, words)]
        environment = {**os.environ, "PYTHONHASHSEED": "0"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=100
        )
        return Ended(done.returncode, done.stdout + done.stderr)

    return call


@pytest.fixture
def program(tmp_path):
    """Writes a program whose `main` has this body."""

    def write(body, before=""):
        main = textwrap.indent(textwrap.dedent(body), "    ")
        text = f"import asyncio, threading, time\n{textwrap.dedent(before)}\nasync def main():\n{main}\n"
        (tmp_path / "program.py").write_text(f"{text}asyncio.run(main())\n")
        return "program.py"

    return write


@pytest.fixture
def racy():
    return lambda name: Path(__file__).with_name("racy") / f"{name}.py"

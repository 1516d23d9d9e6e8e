"""`stdb run`: run a program without the debugger, under the flags that override its call of `run`."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace

from ..debugger.messages import encode
from ..debugger.program import BOOTSTRAP, fix_hash_seed
from .program_arguments import add_program_arguments, program_from


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("stdb run", "stdb run [OPTIONS] PROGRAM [ARGS]", allow_abbrev=False)
    add_program_arguments(parser)
    program = program_from(parser.parse_args(argv))
    if program is None:
        parser.error("name a program to run")
    environment = dict(os.environ)
    if program.replay is not None:
        fix_hash_seed(environment)
    # A new interpreter, in which the program finds none of our modules loaded.
    command = [*BOOTSTRAP, "run", encode(replace(program, args=())).hex(), *program.args]
    os.execve(command[0], command, environment)

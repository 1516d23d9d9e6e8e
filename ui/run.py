"""`stdb run`: run a program without the debugger, under the flags that override its call of `run`."""

from __future__ import annotations

import argparse
import os
import sys

from ..debugger import script
from ..debugger.program import CommandError
from .program_arguments import add_program_arguments, program_from


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("stdb run", "stdb run [OPTIONS] PROGRAM [ARGS]", allow_abbrev=False)
    add_program_arguments(parser)
    program = program_from(parser.parse_args(argv))
    if program is None:
        parser.error("name a program to run")
    if program.replay is not None and os.environ.get("PYTHONHASHSEED") != script.HASH_SEED:
        command = [sys.executable, "-P", "-m", str(__package__), "run", *argv]
        os.execve(sys.executable, command, {**os.environ, "PYTHONHASHSEED": script.HASH_SEED})
    try:
        script.prepare(program)()
    except script.ProgramError as error:
        raise CommandError(str(error)) from None
    except BaseException as error:
        return script.report_failure(error)
    return 0

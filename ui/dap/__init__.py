"""`stdb dap`: the Debug Adapter Protocol on standard input and output, for editors."""

from __future__ import annotations

import argparse

from .server import DapServer


def main(argv: list[str]) -> int:
    argparse.ArgumentParser(
        "stdb dap",
        description="Speak the Debug Adapter Protocol on standard input and output. An editor runs this.",
    ).parse_args(argv)
    # Not sys.stdin: Python aborts at exit if a daemon OS thread is still reading that.
    source = open(0, "rb", closefd=False)  # noqa: SIM115
    try:
        with open(1, "wb", closefd=False) as sink:
            DapServer(source, sink).serve()
    except KeyboardInterrupt:
        return 130
    return 0

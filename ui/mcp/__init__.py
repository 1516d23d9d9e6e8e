"""`stdb mcp`: the debugger for coding assistants, over the Model Context Protocol."""

from __future__ import annotations

import argparse
from importlib.util import find_spec

from ...debugger.program import CommandError


def main(argv: list[str]) -> int:
    description = "Serve the Model Context Protocol on standard input and output."
    argparse.ArgumentParser("stdb mcp", description=description).parse_args(argv)
    if find_spec("mcp") is None or find_spec("mcp.server.mcpserver") is None:
        raise CommandError("`stdb mcp` needs version 2 of the MCP SDK: pip install 'stackthreads[mcp]'")
    from .server import serve

    try:
        serve()
    except KeyboardInterrupt:
        return 130
    return 0

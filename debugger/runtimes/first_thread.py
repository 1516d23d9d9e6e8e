"""Whether a script starts a runtime itself, so that `start` should wait for the first thread."""

from __future__ import annotations

import ast
import warnings

_LOOP_LIBRARIES = ("asyncio", "uvloop", "anyio")


def has_first_thread(source: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(source)))
    imported: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {each.asname or each.name: each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported |= {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
    if any(name.partition(".")[0] == "stackthreads" for name in imported.values()):
        return True
    starters = {"asyncio.Runner", *(f"{library}.run" for library in _LOOP_LIBRARIES)}
    for node in nodes:
        match node:
            case ast.Call(ast.Name(name)) if imported.get(name) in starters:
                return True
            case ast.Call(ast.Attribute(ast.Name(name), member)) if (
                f"{imported.get(name)}.{member}" in starters
            ):
                return True
            case ast.Call(ast.Attribute(_, "run_until_complete")):
                return True
    return False

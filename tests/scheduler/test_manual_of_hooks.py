"""The manual names all that the scheduler offers to tools."""

import ast
import re
from pathlib import Path

from stackthreads.scheduler import control, events, hooks, view


def public_names(module):
    for node in ast.parse(Path(module.__file__).read_bytes()).body:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            yield node.name
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names if alias.asname)
        elif isinstance(node, ast.Assign) and "TypeVar" not in ast.unparse(node.value):
            yield from (each.id for each in ast.walk(node.targets[0]) if isinstance(each, ast.Name))


def test_the_manual_names_everything_that_tools_may_use():
    page = (Path(__file__).parents[2] / "docs" / "hooks.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`(?:\w+\.)?(\w+)", re.sub(r"```.*?```", "", page, flags=re.DOTALL)))
    wanted = {name for module in (view, control, hooks) for name in public_names(module) if name[0] != "_"}
    assert wanted.union(kind.__name__ for kind in events.KINDS) - named == set()

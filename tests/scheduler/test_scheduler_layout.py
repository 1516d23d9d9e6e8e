"""The scheduler's imports run one way, and the manual names all that it offers to tools."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from stackthreads import scheduler
from stackthreads.scheduler import control, events, hooks, view

FOLDER = Path(scheduler.__file__).resolve().parent
LAYERS = ["kernel", "remote", "primitives", "transports"]


def imports_of(path):
    """The files that it imports, also under TYPE_CHECKING or inside a function."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                named = base / f"{alias.name}.py", base / alias.name / "__init__.py"
                yield next(p for p in (*named, base.with_suffix(".py"), base / "__init__.py") if p.exists())


GRAPH = {path: set(imports_of(path)) for path in FOLDER.rglob("*.py")}


def test_no_files_import_each_other():
    assert len(list(graphlib.TopologicalSorter(GRAPH).static_order())) == len(GRAPH) > 50


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_a_folder_reaches_none_above_it(layer):
    reached = {path for path in GRAPH if path.is_relative_to(FOLDER / layer)}
    while more := set().union(*(GRAPH[path] for path in reached)) - reached:
        reached |= more
    assert {path.relative_to(FOLDER).parts[0] for path in reached}.isdisjoint(
        LAYERS[LAYERS.index(layer) + 1 :]
    )


def public_names(module):
    for node in ast.parse(Path(module.__file__).read_bytes()).body:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            yield node.name
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names if alias.asname)
        elif isinstance(node, ast.Assign) and "TypeVar" not in ast.unparse(node.value):
            yield node.targets[0].id


def test_the_manual_names_everything_that_tools_may_use():
    page = (Path(__file__).parents[2] / "docs" / "hooks.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`(?:\w+\.)?(\w+)", re.sub(r"```.*?```", "", page, flags=re.DOTALL)))
    wanted = {name for module in (view, control, hooks) for name in public_names(module) if name[0] != "_"}
    assert wanted.union(kind.__name__ for kind in events.KINDS) - named == set()


def test_windows_is_told_of_wsl_only_when_the_runtime_is_used():
    program = "import sys; sys.platform = 'win32'; import stackthreads; print('imported'); stackthreads.run"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.stdout == "imported\n" and "WSL" in done.stderr.splitlines()[-1]

"""The rules of the source tree: who may import whom, and that a name means one thing."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["scheduler", "debugger", "ui"]
SCHEDULER_FOLDERS = ["kernel", "remote", "primitives", "transports"]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for layer in LAYERS
    for path in sorted((ROOT / layer).rglob("*.py"))
}


@cache
def tree(module):
    return ast.parse(FILES[module].read_bytes())


@cache
def imports(module):
    """Our modules that it imports, also inside a function or under `TYPE_CHECKING`."""
    package = FILES[module].relative_to(ROOT).parts[:-1]
    found = set()
    for node in ast.walk(tree(module)):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = ".".join([*package[: len(package) + 1 - node.level], *filter(None, [node.module])])
            found |= {f"{base}.{a.name}" if f"{base}.{a.name}" in FILES else base for a in node.names}
    return found - {module}


def libraries(module):
    for node in ast.walk(tree(module)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def within(module, package):
    return f"{module}.".startswith(f"{package}.")


def importers(package):
    """The modules outside a package that import from it."""
    return {m for m in FILES if not within(m, package) and any(within(i, package) for i in imports(m))}


def test_the_layers_import_one_way():
    assert importers("ui") == set()
    assert {module for module in importers("debugger") if not within(module, "ui")} == set()


@pytest.mark.parametrize("folder", SCHEDULER_FOLDERS[:-1])
def test_a_folder_of_the_scheduler_reaches_none_above_it(folder):
    reached = {module for module in FILES if within(module, f"scheduler.{folder}")}
    while more := set().union(*map(imports, reached)) - reached:
        reached |= more
    above = SCHEDULER_FOLDERS[SCHEDULER_FOLDERS.index(folder) + 1 :]
    assert {module for module in reached for each in above if within(module, f"scheduler.{each}")} == set()


def test_one_folder_of_the_debugger_imports_the_scheduler():
    folders = {module.rpartition(".")[0] for module in importers("scheduler") if within(module, "debugger")}
    assert folders == {"debugger.runtimes.stackthreads"}


def test_the_ui_reads_only_the_schedulers_constants():
    used = {i for module in FILES if within(module, "ui") for i in imports(module) if within(i, "scheduler")}
    assert used == {"scheduler.settings", "scheduler.compiled"}


def test_it_uses_only_what_the_scheduler_offers_to_tools():
    used = {i for module in importers("scheduler") for i in imports(module) if within(i, "scheduler")}
    assert {module for module in used if module.count(".") > 1} == set()


@pytest.mark.parametrize("runtime", ["stackthreads", "asyncio", "threading"])
def test_the_debugger_knows_a_runtime_only_by_the_protocol(runtime):
    outside = importers(f"debugger.runtimes.{runtime}")
    assert {module for module in outside if not within(module, "debugger.runtimes")} <= {
        "debugger.script"  # which imposes --nodes and --transport
    }


def test_the_code_for_3_11_can_be_deleted_whole():
    assert importers("debugger.agent.tracing.py311") == {"debugger.agent.tracing.tracer"}


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter({module: imports(module) for module in FILES}).prepare()


def test_imports_are_relative_and_only_the_ui_draws():
    for module in FILES:
        drawing = set() if within(module, "ui") else {"textual", "rich", "prompt_toolkit"}
        assert {*libraries(module)} & {"stackthreads", *drawing} == set(), module


def test_no_two_classes_have_one_name():
    homes = defaultdict(list)
    for module in FILES:
        for node in tree(module).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}

"""Compiling what the user types, as if it stood in the selected frame's code."""

from __future__ import annotations

import ast
import functools
import warnings
from dataclasses import dataclass
from types import CodeType

from ...records import CommandError

_CO_OPTIMIZED = 1


@dataclass(frozen=True)
class Snippet:
    code: CodeType
    is_expression: bool
    names: frozenset[str]
    owners: frozenset[str]
    """The names whose fields it uses."""
    target: str
    """What an assignment assigns to."""
    has_scopes: bool
    may_change: bool


def enclosing_class(code: CodeType | None) -> str:
    """The qualified name of the innermost class around some code, or nothing."""
    if code is None or code.co_name == "<module>":
        return ""
    return _class_in(code.co_qualname, is_function=bool(code.co_flags & _CO_OPTIMIZED))


@functools.lru_cache(maxsize=256)
def _class_in(qualified: str, is_function: bool) -> str:
    parts = qualified.split(".") + ["<locals>"] * is_function
    while parts and parts[-1].startswith("<"):
        del parts[-2 if parts[-1] == "<locals>" else -1 :]
    return ".".join(parts)


def _mangle(nodes: list[ast.AST], owner: str) -> None:
    """Spell `__x` as the compiler does inside a class."""
    prefix = owner.rpartition(".")[2].lstrip("_")
    for node in nodes if prefix else ():
        field = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg"}.get(type(node), "")
        name = getattr(node, field, "")
        if name.startswith("__") and not name.endswith("__"):
            setattr(node, field, f"_{prefix}{name}")


@functools.lru_cache(maxsize=256)
def prepare(text: str, owner: str = "") -> Snippet:
    """`owner` is the `enclosing_class`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip())
            nodes = list(ast.walk(tree))
            if any(isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del) for node in nodes):
                raise CommandError("a variable cannot be deleted at the prompt: assign None to it")
            if _awaits(tree):
                raise CommandError("the debugger never changes the schedule, so its expressions cannot await")
            _mangle(nodes, owner)
            only = tree.body[0] if len(tree.body) == 1 else None
            if isinstance(only, ast.Expr):
                code = compile(ast.Expression(only.value), "<stdb>", "eval", dont_inherit=True)
            else:
                code = compile(tree, "<stdb>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise CommandError(f"{type(error).__name__}: {getattr(error, 'msg', error)}") from None
    target = only.targets[0] if isinstance(only, ast.Assign) else getattr(only, "target", None)
    return Snippet(
        code,
        isinstance(only, ast.Expr),
        frozenset(node.id for node in nodes if isinstance(node, ast.Name)),
        frozenset(
            n.value.id for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)
        ),
        ast.unparse(target) if target is not None and isinstance(only, (ast.Assign, ast.AugAssign)) else "",
        any(isinstance(node, (ast.Lambda, ast.comprehension)) for node in nodes),
        not isinstance(only, ast.Expr) or any(isinstance(node, (ast.Call, ast.NamedExpr)) for node in nodes),
    )


def _awaits(node: ast.AST) -> bool:
    inner = () if isinstance(node, ast.AsyncFunctionDef) else ast.iter_child_nodes(node)
    return isinstance(node, ast.Await) or any(map(_awaits, inner))

"""The statements of a source file: where a breakpoint may stand, and which statement a position is in."""

from __future__ import annotations

import ast
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

Position = tuple[int, int]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SCOPES = (*_FUNCTIONS, ast.ClassDef)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


@dataclass(slots=True, eq=False)
class Statement:
    start: Position
    end: Position
    header_end: int
    """The last line before its nested statements."""
    scope: Scope
    parent: Statement | None
    loop: str = ""
    """"for", "forever" (a `while` on a constant), or empty."""
    opens: Scope | None = None
    runs: bool = True
    """False for a docstring or a declaration."""

    @property
    def line(self) -> int:
        return self.start[0]


@dataclass(slots=True, eq=False)
class Scope:
    """The module, a class body or a function: the statements of one code object, in order."""

    name: str
    is_function: bool
    statements: list[Statement] = field(default_factory=list)
    bases: tuple[str, ...] = ()
    """Of a class, the last part of each base's name."""

    def first(self) -> Statement | None:
        return next((statement for statement in self.statements if statement.runs), None)

    def at(self, position: Position) -> Statement | None:
        """The innermost statement around a position."""
        index = bisect_right(self.statements, position, key=lambda statement: statement.start)
        statement = self.statements[index - 1] if index else None
        while statement is not None and position > statement.end:
            statement = statement.parent
        return statement


class Statements:
    def __init__(self, source: bytes | str) -> None:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        self.module = Scope("<module>", is_function=False)
        self.scopes: dict[tuple[int, str], Scope] = {}
        """By the first line and name that their code objects have."""
        self.imports: list[tuple[str, int]] = []
        """Every module that may be imported, with its number of leading dots."""
        self._all: list[Statement] = []
        self._add(tree, self.module, None)

    def _add(self, owner: ast.AST, scope: Scope, parent: Statement | None) -> None:
        for node in _children(owner):
            statement = _describe(node, scope, parent)
            statement.runs = not _is_inert(node, owner, scope)
            scope.statements.append(statement)
            self._all.append(statement)
            if isinstance(node, SCOPES):
                prefix = (
                    "" if scope is self.module else scope.name + (".<locals>." if scope.is_function else ".")
                )
                statement.opens = Scope(prefix + node.name, isinstance(node, _FUNCTIONS))
                statement.opens.bases = tuple(map(_last_name, getattr(node, "bases", ())))
                self.scopes[statement.line, node.name] = statement.opens
                self._add(node, statement.opens, None)
            elif isinstance(node, ast.Import):
                self.imports += [(alias.name, 0) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names = [".".join(filter(None, (node.module, alias.name))) for alias in node.names]
                self.imports += [(name, node.level) for name in (node.module or "", *names)]
            else:
                self._add(node, scope, statement)

    def functions(self, name: str) -> list[Scope]:
        """The functions whose qualified name is, or else ends with, `name`."""
        return self._named(name, is_function=True)

    def classes(self, name: str) -> list[Scope]:
        return self._named(name, is_function=False)

    def _named(self, name: str, is_function: bool) -> list[Scope]:
        name = name.replace(".<locals>", "")
        scopes = (scope for scope in self.scopes.values() if scope.is_function == is_function)
        named = [(scope.name.replace(".<locals>", ""), scope) for scope in scopes]
        return [s for full, s in named if full == name] or [
            s for full, s in named if full.endswith(f".{name}")
        ]

    def for_line(self, line: int) -> Statement | None:
        """Where a breakpoint at `line` stands: on its statement, in its function, or at the next one."""
        index = bisect_left(self._all, line, key=lambda statement: statement.line)
        if index and self._all[index - 1].header_end >= line:
            index -= 1
        while index < len(self._all):
            statement = self._all[index]
            if statement.runs and not (statement.opens is not None and statement.opens.is_function):
                return statement
            index += 1
        return None


def _last_name(base: ast.expr) -> str:
    if isinstance(base, ast.Subscript):
        return _last_name(base.value)
    return base.attr if isinstance(base, ast.Attribute) else getattr(base, "id", "")


def _children(node: ast.AST) -> Iterator[ast.AST]:
    for block in _BLOCKS:
        yield from getattr(node, block, ())


def _describe(node: ast.AST, scope: Scope, parent: Statement | None) -> Statement:
    first = node.pattern if isinstance(node, ast.match_case) else node
    last = node.body[-1] if isinstance(node, ast.match_case) else node
    assert isinstance(first, (ast.stmt, ast.pattern, ast.ExceptHandler))
    assert isinstance(last, (ast.stmt, ast.ExceptHandler))
    start = first.lineno, first.col_offset
    if isinstance(node, SCOPES) and node.decorator_list:
        start = node.decorator_list[0].lineno, 0
    end = last.end_lineno or start[0], last.end_col_offset or 0
    header_end = end[0]
    if next(_children(node), None) is not None:
        parts = [value for name, value in ast.iter_fields(node) if name not in _BLOCKS]
        roots = [item for part in parts for item in (part if isinstance(part, list) else [part])]
        inside = (inner for root in roots if isinstance(root, ast.AST) for inner in ast.walk(root))
        header_end = max([first.lineno, *(getattr(inner, "end_lineno", 0) or 0 for inner in inside)])
    loop = "for" if isinstance(node, (ast.For, ast.AsyncFor)) else ""
    if isinstance(node, ast.While) and isinstance(node.test, ast.Constant):
        loop = "forever"
    return Statement(start, end, header_end, scope, parent, loop)


def _is_inert(node: ast.AST, owner: ast.AST, scope: Scope) -> bool:
    if (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    ):
        return isinstance(owner, (ast.Module, *SCOPES)) and owner.body[0] is node
    bare_annotation = isinstance(node, ast.AnnAssign) and node.value is None
    return bare_annotation or isinstance(node, (ast.Global, ast.Nonlocal))

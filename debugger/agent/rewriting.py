"""Compiling a file's functions again, with a tripwire before the statements on some lines."""

from __future__ import annotations

import ast
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from types import CodeType

from .loading import plain_compile

WIRE = "__stdb_wire__"
"""The built-in function that a wire calls. A twin that is sent to a process without it runs all the same."""

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)

Key = tuple[str, int]


def _key(code: CodeType) -> Key:
    return code.co_qualname, code.co_firstlineno


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def family(code: CodeType) -> Iterator[CodeType]:
    pending = [code]
    while pending:
        yield (code := pending.pop())
        pending += _inner(code)


def label(line: int) -> str:
    """What the wire of a line passes."""
    return f"{WIRE} {line}"


def wired_lines(code: CodeType) -> frozenset[int]:
    if WIRE not in code.co_names:
        return frozenset()
    texts = (item for item in code.co_consts if type(item) is str and item.startswith(f"{WIRE} "))
    return frozenset(int(text.split()[1]) for text in texts)


class Rewrite:
    """Twins for these code objects of one file, with wires at `lines` and nowhere else."""

    def __init__(self, source: bytes, codes: Sequence[CodeType], lines: Set[int]) -> None:
        filename = codes[0].co_filename
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            if all(code.co_name != "<module>" for code in codes):  # a long file takes long to compile
                wanted = {code.co_firstlineno for code in codes}
                tree.body = [node for node in tree.body if _may_matter(node, wanted)]
            self._plain = _compiled(tree, filename)
            _lay_wires(tree, source.splitlines(), lines)
            self._wired = _compiled(tree, filename)

    def twin(self, code: CodeType) -> CodeType | None:
        """None if it would have the same wires, or if `code` is not what the source compiles to."""
        plain, twin = self._plain.get(_key(code)), self._wired.get(_key(code))
        if plain is None or twin is None or wired_lines(twin) == wired_lines(code):
            return None
        return twin if _matches(code, plain) else None


def _may_matter(node: ast.stmt, lines: Set[int]) -> bool:
    if not isinstance(node, _SCOPES):
        return True
    first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
    return any(first <= line <= (node.end_lineno or first) for line in lines)


def _compiled(tree: ast.Module, filename: str) -> dict[Key, CodeType]:
    return {_key(code): code for code in family(plain_compile(tree, filename, "exec", dont_inherit=True))}


def _lay_wires(tree: ast.Module, text: list[bytes], lines: Set[int]) -> None:
    """Wire the statements whose line event comes once each time that control reaches them from before.

    That leaves out a loop's header, and a statement that shares its line.
    """
    nodes = list(ast.walk(tree))
    starts = Counter(node.lineno for node in nodes if isinstance(node, ast.stmt))
    blocks = [getattr(node, name, None) for node in nodes for name in ("body", "orelse", "finalbody")]
    for block in (block for block in blocks if type(block) is list):
        for index, statement in reversed(list(enumerate(block))):
            line = statement.lineno
            alone = line in lines and starts[line] == 1 and not text[line - 1][: statement.col_offset].strip()
            if alone and not isinstance(statement, _LOOPS):
                block.insert(index, _wire(line))


def _wire(line: int) -> ast.stmt:
    """It stands on line 0, so it belongs to no statement, and the next one has a line event."""
    wire = ast.parse(f"try: {WIRE}({label(line)!r})\nexcept NameError: pass").body[0]
    for node in ast.walk(wire):
        vars(node).update(lineno=0, end_lineno=0)
    return wire


def _matches(code: CodeType, plain: CodeType) -> bool:
    if wired_lines(code):
        return True  # it is an earlier twin, from this same source
    return _hollow(code) == _hollow(plain) and all(map(_matches, _inner(code), _inner(plain)))


def _hollow(code: CodeType) -> CodeType:
    return code.replace(co_consts=tuple(... if type(item) is CodeType else item for item in code.co_consts))

"""Compiling a file's functions again, with a tripwire before the statements on some lines."""

from __future__ import annotations

import ast
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from types import CodeType

from ....source.statements import SCOPES
from ..headroom import FRAMES
from .code_loading import plain_compile

WIRE = "__stdb_wire__"
"""The built-in function that a wire calls. A twin that is sent to a process without it runs all the same."""

_TEMPLATE = f"""
try: {WIRE}({{label!r}})
except NameError: pass
except RecursionError:
    {WIRE}.counts[{WIRE}.running[0] // {WIRE}.size] += {FRAMES}
    try: {WIRE}({{label!r}})
    finally: {WIRE}.counts[{WIRE}.running[0] // {WIRE}.size] -= {FRAMES}
"""
_BLOCKS = ("body", "orelse", "finalbody")
_LOOPS = (ast.For, ast.AsyncFor, ast.While)

Key = tuple[str, int]
Compiled = dict[Key, CodeType]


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


class Source:
    """A file's text as it first was read, from which all its twins are made."""

    def __init__(self, path: str, filename: str) -> None:
        self.path, self._filename = path, filename
        self._text: bytes | None = None
        self._made: set[CodeType] = set()  # every twin so far, hollowed

    def twins(self, codes: Sequence[CodeType], lines: Set[int]) -> dict[int, CodeType]:
        """By id, twins with wires at `lines` and nowhere else. Some code has none.

        That is code that the text does not compile to, since the file was edited or a tool has changed it.
        """
        if not codes:
            return {}
        try:
            plain, wired = self._compile(codes, lines)
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
            return {}
        self._made.update(_hollow(twin) for twin in wired.values() if wired_lines(twin))
        return {
            id(code): wired[key]
            for code in codes
            if (key := _key(code)) in plain
            and key in wired
            and wired_lines(wired[key]) != wired_lines(code)
            and self._matches(code, plain[key])
        }

    def _compile(self, codes: Sequence[CodeType], lines: Set[int]) -> tuple[Compiled, Compiled]:
        if self._text is None:
            with open(self.path, "rb") as file:
                self._text = file.read()
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(self._text)
            if all(code.co_name != "<module>" for code in codes):  # a long file takes long to compile
                wanted = {code.co_firstlineno for code in codes}
                tree.body = [node for node in tree.body if _may_matter(node, wanted)]
            plain = _compiled(tree, self._filename)
            _lay_wires(tree, self._text.splitlines(), lines)
            return plain, _compiled(tree, self._filename)

    def _matches(self, code: CodeType, plain: CodeType) -> bool:
        same = _hollow(code) in self._made or _hollow(code) == _hollow(plain)
        return same and all(map(self._matches, _inner(code), _inner(plain)))


def _may_matter(node: ast.stmt, lines: Set[int]) -> bool:
    if not isinstance(node, SCOPES):
        return True
    first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
    return any(first <= line <= (node.end_lineno or first) for line in lines)


def _compiled(tree: ast.Module, filename: str) -> Compiled:
    return {_key(code): code for code in family(plain_compile(tree, filename, "exec", dont_inherit=True))}


def _lay_wires(tree: ast.Module, text: list[bytes], lines: Set[int]) -> None:
    """Wire the statements whose line event comes once each time that control reaches them from before.

    That leaves out a loop's header, and a statement that shares its line. A class body gets no wire either,
    since its metaclass would see the name looked up.
    """
    starts = Counter(node.lineno for node in ast.walk(tree) if isinstance(node, ast.stmt))
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, in_class = pending.pop()
        in_class = isinstance(node, ast.ClassDef) if isinstance(node, SCOPES) else in_class
        children = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
        pending += [(child, in_class) for child in children]
        for block in () if in_class else (getattr(node, name, []) for name in _BLOCKS):
            for index, statement in reversed(list(enumerate(block))):
                line, column = statement.lineno, statement.col_offset
                alone = line in lines and starts[line] == 1 and not text[line - 1][:column].strip()
                if alone and not isinstance(statement, _LOOPS):
                    block.insert(index, _wire(line))


def _wire(line: int) -> ast.stmt:
    """It stands on line 0, so it belongs to no statement, and the next one has a line event."""
    wire = ast.parse(_TEMPLATE.format(label=label(line))).body[0]
    for node in ast.walk(wire):
        vars(node).update(lineno=0, end_lineno=0)
    return wire


def _hollow(code: CodeType) -> CodeType:
    return code.replace(co_consts=tuple(... if type(item) is CodeType else item for item in code.co_consts))

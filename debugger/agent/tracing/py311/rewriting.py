"""Compiling a file's functions again, with a tripwire before the statements on some lines."""

from __future__ import annotations

import ast
import re
import warnings
from collections import Counter
from collections.abc import Sequence, Set
from types import CodeType

from ....source.statements import SCOPES
from ..code_objects import family, inner_code
from ..headroom import FRAMES
from .code_loading import plain_compile

TRIPWIRE = "__stdb_tripwire__"
"""The built-in function that a tripwire calls. A twin runs all the same where the name is missing."""

_TEMPLATE = f"""
try: {TRIPWIRE}({{label!r}})
except NameError: pass
except RecursionError:
    {TRIPWIRE}.counts[{TRIPWIRE}.running[0] // {TRIPWIRE}.size] += {FRAMES}
    try: {TRIPWIRE}({{label!r}})
    finally: {TRIPWIRE}.counts[{TRIPWIRE}.running[0] // {TRIPWIRE}.size] -= {FRAMES}
"""
_LOOKS_AT_FRAMES = re.compile(rb"\b(f|gi|cr|ag)_code\b(?!\.co_(name|qualname|filename)\b)|\bdis\.\w")
"""A twin that is running cannot be taken back, so a file that may look at its own frames' code gets none."""
_BLOCKS = ("body", "orelse", "finalbody")
_LOOPS = (ast.For, ast.AsyncFor, ast.While)

Key = tuple[str, int]
Compiled = dict[Key, CodeType]


def _key(code: CodeType) -> Key:
    return code.co_qualname, code.co_firstlineno


def label(line: int) -> str:
    """What the tripwire of a line passes."""
    return f"{TRIPWIRE} {line}"


def wired_lines(code: CodeType) -> frozenset[int]:
    if TRIPWIRE not in code.co_names:
        return frozenset()
    texts = (item for item in code.co_consts if type(item) is str and item.startswith(f"{TRIPWIRE} "))
    return frozenset(int(text.split()[1]) for text in texts)


class Recompiler:
    """Makes all the twins of a file from one text."""

    def __init__(self, text: bytes, filename: str) -> None:
        self._text, self._filename = text, filename
        self._made: set[CodeType] = set()  # every twin so far, hollowed

    def twins(self, codes: Sequence[CodeType], lines: Set[int]) -> dict[int, CodeType]:
        """By id, twins with tripwires at `lines` and nowhere else. Some code has none.

        That is code that the text does not compile to, since the file was edited or a tool has changed it.
        """
        if not codes or _LOOKS_AT_FRAMES.search(self._text):
            return {}
        try:
            plain, wired = self._compile(codes, lines)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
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
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(self._text)
            if all(code.co_name != "<module>" for code in codes):  # a long file takes long to compile
                wanted = {code.co_firstlineno for code in codes}
                tree.body = [node for node in tree.body if _may_matter(node, wanted)]
            plain = _compiled(tree, self._filename)
            _lay_tripwires(tree, self._text.splitlines(), lines)
            return plain, _compiled(tree, self._filename)

    def _matches(self, code: CodeType, plain: CodeType) -> bool:
        same = _hollow(code) in self._made or _hollow(code) == _hollow(plain)
        return same and all(map(self._matches, inner_code(code), inner_code(plain)))


def _may_matter(node: ast.stmt, lines: Set[int]) -> bool:
    if not isinstance(node, SCOPES):
        return True
    first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
    return any(first <= line <= (node.end_lineno or first) for line in lines)


def _compiled(tree: ast.Module, filename: str) -> Compiled:
    return {_key(code): code for code in family(plain_compile(tree, filename, "exec", dont_inherit=True))}


def _lay_tripwires(tree: ast.Module, text: list[bytes], lines: Set[int]) -> None:
    """Wire the statements whose line event comes once each time that control reaches them from before.

    That leaves out a loop's header, and a statement that shares its line. A class body gets none either,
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
                    block.insert(index, _tripwire(line))


def _tripwire(line: int) -> ast.stmt:
    """It stands on line 0, so it belongs to no statement, and the next one has a line event."""
    tripwire = ast.parse(_TEMPLATE.format(label=label(line))).body[0]
    for node in ast.walk(tripwire):
        vars(node).update(lineno=0, end_lineno=0)
    return tripwire


def _hollow(code: CodeType) -> CodeType:
    return code.replace(co_consts=tuple(... if type(item) is CodeType else item for item in code.co_consts))

"""Syntax colours for one line at a time, so that a long file costs only what is looked at."""

from __future__ import annotations

import bisect
import functools
import re

from pygments.lexers.python import PythonLexer  # type: ignore[import-untyped]
from pygments.token import Comment, Keyword, Name, Number, Operator, String  # type: ignore[import-untyped]

from ....debugger.source.texts import Source
from .spans import Span

_MAX_COLOURED = 500
"""The rest of a longer line is plain."""
_LOOKS = (
    (Comment, "comment"), (String.Interpol, "keyword"), (String, "string"),
    (Number, "number"), (Keyword.Constant, "number"), (Keyword, "keyword"), (Operator.Word, "keyword"),
    (Name.Function, "primary bold"), (Name.Class, "primary bold"), (Name.Decorator, "accent"),
    (Name.Builtin.Pseudo, "italic"), (Name.Builtin, "primary"), (Name.Exception, "primary"),
)  # fmt: skip
_COMMENT_OR_STRING = re.compile(
    r"""\#[^\n]*|('''|\"\"\")(?:[^\\'"]++|\\.|(?!\1).)*+\1?|(['"])(?:[^\\'"\n]++|\\.|(?!\2)['"])*+\2?""",
    re.DOTALL,
)


@functools.cache
def _lexer() -> PythonLexer:
    return PythonLexer()


@functools.cache
def _look(token: object) -> str:
    return next((look for kind, look in _LOOKS if token in kind), "")


class Highlighter:
    """A line can be coloured alone once it is known whether it begins inside a string."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._matches = _COMMENT_OR_STRING.finditer(source.text)
        self._offset = self._line = 0  # how far the text has been scanned
        self._strings: list[tuple[int, int, str]] = []  # the first line, last line and quote of long strings
        self.line = functools.lru_cache(512)(self._colour)

    def _string_at(self, index: int) -> tuple[int, int, str] | None:
        text = self.source.text
        while self._line <= index and (match := next(self._matches, None)):
            if match[1]:
                first = self._line + text.count("\n", self._offset, match.start())
                self._offset, self._line = match.end(), first + match[0].count("\n")
                if self._line > first:
                    self._strings.append((first, self._line, match[1]))
        found = bisect.bisect_right(self._strings, index, key=lambda string: string[0])
        return self._strings[found - 1] if found and index <= self._strings[found - 1][1] else None

    def _colour(self, index: int) -> list[Span]:
        text = self.source.lines[index].expandtabs(4)
        inside = self._string_at(index - 1) if index else None
        opening = inside[2] if inside and index <= inside[1] else ""
        spans: list[Span] = []
        for start, token, part in _lexer().get_tokens_unprocessed(opening + text[:_MAX_COLOURED]):
            part, look = part[max(len(opening) - start, 0) :], _look(token)
            if spans and (spans[-1].look == look or part.isspace()):
                spans[-1] = Span(spans[-1].text + part, spans[-1].look)
            elif part:
                spans.append(Span(part, look))
        return [*spans, Span(text[_MAX_COLOURED:])]

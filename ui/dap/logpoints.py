"""The message of a log point, as an expression for the engine."""

from __future__ import annotations

import re

from ...debugger.engine.breakpoints import check_expression
from ...debugger.records import CommandError
from .values import parse_python

_MAX_LENGTH = 2000
_MAX_INNER_BRACES = 16


def template(message: str) -> str:
    """Each `{EXPR}` stands for its value, and `{{` and `}}` for a brace.

    It is not simply an f-string, since before Python 3.12 those cannot hold every expression.
    """
    if len(message) > _MAX_LENGTH:
        raise CommandError(f"a log message has at most {_MAX_LENGTH:,} characters")
    parts = []
    rest = message
    while rest:
        if text := re.match(r"(?:[^{]|\{\{)+", rest):
            parts.append(repr(text[0].replace("{{", "{").replace("}}", "}")))
            rest = rest[text.end() :]
        else:
            expression, rest = _split_expression(rest[1:])
            parts.append(f"'%s' % (({expression}),)")
    joined = f"''.join([{', '.join(parts)}])"
    check_expression(joined, "log message")
    return joined


def _split_expression(text: str) -> tuple[str, str]:
    """It ends at the first closing brace that has a whole expression before it."""
    for brace in list(re.finditer("}", text))[:_MAX_INNER_BRACES]:
        expression = text[: brace.start()]
        if expression.strip() and parse_python(f"({expression})") is not None:
            return expression, text[brace.end() :]
    raise CommandError(f"bad log message: write {{EXPR}}, or {{{{ for a brace, not {'{' + text[:60]!r}")

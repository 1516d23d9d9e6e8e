"""Completing the last word of a command."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable

from ..pids import as_typed
from ..records import CommandError
from .context import Context
from .table import Completes, first_words, parse, second_words

_MAX_NAMES = 200


def complete(session: Context, line: str) -> list[str]:
    before, _, word = line.lstrip().rpartition(" ")
    options: list[str] = []
    if not before:
        options = first_words()
    else:
        options = second_words("info" if before == "i" else before.strip())
        try:
            entry, argument = parse(before)
            is_filter = "[thread THREAD]" in entry.arguments and argument.split()[-1:] == ["thread"]
            options += _options(session, "pid" if is_filter else entry.completes, word)
        except CommandError:
            pass
    return sorted({option for option in options if option.startswith(word)})


def _options(session: Context, completes: Completes, word: str) -> Iterable[str]:
    sources = session.engine.sources
    match completes:
        case "command":
            return first_words()
        case "location":
            return [
                *sources.function_names(),
                *(f"{sources.layout.short(p)}:" for p in sources.program_files()),
            ]
        case "path":
            return [path + os.sep * os.path.isdir(path) for path in glob.glob(glob.escape(word) + "*")]
        case "pid":
            threads = [info for group in session.queries.threads(each=20).groups for info in group.threads]
            pids = [info.pid.strip("<>") if word[:1].isdigit() else info.pid for info in threads]
            parts = session.engine.ask_all("names_like", word.lstrip('"'), _MAX_NAMES)
            return [*pids, *(as_typed(name) for part in parts for name in part)]
        case "message":
            return [message.id for node in session.queries.nodes().nodes for message in node.queues.messages]
        case "expression":
            focus = session.engine.focus
            names: list[str] = session.engine.ask(focus.node, "complete", focus, word)
            return names
    return completes

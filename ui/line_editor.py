"""Editing, history and completion for the line prompt on a terminal."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.shortcuts import CompleteStyle

from ..debugger.session import INDENT, Session


class _Commands(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor
        if self._session.reader.pending and not line.strip():
            yield Completion(INDENT)
            return
        for word in self._session.complete(line):
            yield Completion(word, -len(line.rpartition(" ")[2]))


def _history() -> History:
    path = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "stdb" / "history"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)


def line_editor(session: Session) -> Callable[[str], str]:
    editor: PromptSession[str] = PromptSession(
        history=_history(),
        completer=_Commands(session),
        complete_style=CompleteStyle.READLINE_LIKE,
        complete_while_typing=False,
    )
    return editor.prompt

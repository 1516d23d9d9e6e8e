"""The agent's answers to the engine's questions about source files. Each public method is a request."""

from __future__ import annotations

import os
import sys

from .codemap import CodeMap


class SourceRequests:
    def __init__(self, codemap: CodeMap) -> None:
        self._files = codemap.files

    def loaded_files(self) -> list[str]:
        return self._files.program_paths()

    def loaded_text(self, path: str) -> bytes | str | None:
        """None if the program has not loaded it."""
        file = self._files.at(path)
        return None if file is None else self._files.text(file).content

    def import_path(self) -> list[str]:
        return [os.path.abspath(entry) for entry in sys.path if type(entry) is str]

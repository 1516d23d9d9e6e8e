"""The agent's answers to the engine's questions about source files. Each public method is a request."""

from __future__ import annotations

import sys

from .codemap import CodeMap


class SourceRequests:
    def __init__(self, codemap: CodeMap) -> None:
        self._codemap = codemap

    def loaded_files(self) -> list[str]:
        for module in list(sys.modules.values()):
            if type(name := getattr(module, "__dict__", {}).get("__file__")) is str:
                self._codemap.file(name)
        return self._codemap.program_files()

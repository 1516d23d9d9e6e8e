"""Where the debugger can run. This imports on any system, so ask it before importing the rest."""

from __future__ import annotations

import sys


def refusal() -> str | None:
    """Why it cannot run here, in one line."""
    if sys.platform == "win32":
        return "Windows is not supported, for it has no fork: use WSL (https://aka.ms/wsl), Linux or macOS"
    return None

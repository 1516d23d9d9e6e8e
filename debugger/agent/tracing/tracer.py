"""The choice of a tracer for this Python."""

from __future__ import annotations

import sys

from .codemap import CodeMap
from .interface import Target, Tracer

__all__ = ["Target", "Tracer", "create"]


def create(target: Target, codemap: CodeMap) -> Tracer:
    if sys.version_info >= (3, 12):
        from .monitoring import Monitoring

        return Monitoring(target, codemap.files)
    from .py311.settrace import Settrace

    return Settrace(target, codemap)

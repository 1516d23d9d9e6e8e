"""The requests that stdb answers. To add one, write a function under `@handles` in one of these modules."""

from . import breakpoints, console, execution, lifecycle, source, threads, variables  # noqa: F401 (importing registers)
from .table import HANDLERS

__all__ = ["HANDLERS"]

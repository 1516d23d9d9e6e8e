"""The test that pytest is running. The plugin sets it, and `explore` reads it; neither imports the other."""

from __future__ import annotations

from typing import Any

item: Any = None
wide_fixtures: set[Any] = set()
"""The definitions of the fixtures that have been set up, and that outlive a test."""

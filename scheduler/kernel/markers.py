"""Values that no program can produce."""

from typing import Any

NOTHING: Any = object()
"""No value: a future's until it ends, and what a waiter is woken with when it must look for itself."""

ENDED: Any = object()
"""What running a thread gives, in place of a `Wait`, when it has returned or raised."""

ELSEWHERE: Any = object()
"""What the first step of an operation gives when its future or channel is not this node's own."""

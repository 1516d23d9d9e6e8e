"""One stack, a heap of spilled threads, and the one way to start, block, wake and kill.

It knows no primitive and no kind of message. A node is given its transport and the receiver of its messages.
"""

from ..compiled import prefer_built

prefer_built(__path__)

from .tracepoint_table import Tracepoints  # noqa: E402

tracepoints = Tracepoints()

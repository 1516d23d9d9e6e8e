"""Where the runtime reports its events. `hooks` fills these in, and `events` describes their arguments.

Each is None until its event has a listener, so an unheard event costs one test.
"""

from collections.abc import Callable

Tracepoint = Callable[..., None] | None

forked: Tracepoint = None
started: Tracepoint = None
deferred: Tracepoint = None
touched: Tracepoint = None
consumed: Tracepoint = None
replied: Tracepoint = None
mailed: Tracepoint = None
receiving: Tracepoint = None
blocked: Tracepoint = None
resumed: Tracepoint = None
ended: Tracepoint = None
left: Tracepoint = None
queued: Tracepoint = None
entered: Tracepoint = None
sent: Tracepoint = None
taken: Tracepoint = None
handled: Tracepoint = None
dropped: Tracepoint = None
nodelost: Tracepoint = None
opened: Tracepoint = None
closed: Tracepoint = None
fatal: Tracepoint = None

switches_watched = False
"""Whether any event of a thread that blocks or resumes has a listener."""

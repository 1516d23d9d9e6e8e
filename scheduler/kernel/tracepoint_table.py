"""Where the runtime reports its events. `hooks` fills these in, and `events` describes their arguments."""

from collections.abc import Callable

Tracepoint = Callable[..., None] | None


class Tracepoints:
    """Each is None until its event has a listener, so an unheard event costs one test."""

    def __init__(self) -> None:
        self.forked: Tracepoint = None
        self.started: Tracepoint = None
        self.deferred: Tracepoint = None
        self.named: Tracepoint = None
        self.touched: Tracepoint = None
        self.consumed: Tracepoint = None
        self.replied: Tracepoint = None
        self.mailed: Tracepoint = None
        self.receiving: Tracepoint = None
        self.blocked: Tracepoint = None
        self.resumed: Tracepoint = None
        self.ended: Tracepoint = None
        self.left: Tracepoint = None
        self.queued: Tracepoint = None
        self.entered: Tracepoint = None
        self.sent: Tracepoint = None
        self.taken: Tracepoint = None
        self.handled: Tracepoint = None
        self.dropped: Tracepoint = None
        self.nodelost: Tracepoint = None
        self.opened: Tracepoint = None
        self.closed: Tracepoint = None
        self.fatal: Tracepoint = None

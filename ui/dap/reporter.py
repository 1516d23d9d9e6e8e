"""The session's records, and where the program stands, as events for the editor."""

from __future__ import annotations

from dataclasses import replace

from ...debugger.records import CommandError, Error, Exit, Output, Record, Stop, Value
from ...debugger.text import PAST, render
from .adapter import Adapter
from .values import describe_result

_REASONS = {
    "watch": "data breakpoint",
    "interrupt": "pause",
    "catch": "breakpoint",
    "breakpoint": "breakpoint",
}


def is_failure(stop: Stop) -> bool:
    return stop.reason in ("exception", "deadlock") or (stop.reason == "catch" and stop.value is not None)


def explain(stop: Stop) -> str:
    """Why the program stopped, without the place, which the editor shows."""
    return render(replace(stop, function=None))


class Reporter:
    """A command may pass through several stops, so the editor hears of one only when the command is over."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter, self._client = adapter, adapter.client
        self._stop: Stop | None = None
        self._exit: Exit | None = None
        self._terminated = False

    def tell(self, record: Record) -> None:
        typed = self._adapter.typed
        if isinstance(record, Output):
            self._client.event("output", category=record.stream, output=record.text)
        elif isinstance(record, Exit):
            self._exit = record
            self._client.say(record.text)
        elif isinstance(record, Stop):
            self._client.say("" if record.reason == "step" else explain(record))
        elif typed is not None:
            typed.records.append(record)
        else:
            self._client.say(render(record), "important" if isinstance(record, Error) else "console")

    def answer_typed(self) -> None:
        """Answer a command of the debug console with what it has said. The rest will come as output."""
        adapter = self._adapter
        typed, adapter.typed = adapter.typed, None
        if typed is None:
            return
        if len(typed.records) == 1 and isinstance(value := typed.records[0], Value):
            self._client.respond(typed.request, describe_result(adapter, value, typed.focus))
            return
        text = "\n".join(r.message if isinstance(r, Error) else render(r) for r in typed.records)
        if any(isinstance(record, Error) for record in typed.records):
            self._client.refuse(typed.request, CommandError(text))
        else:
            self._client.respond(typed.request, {"result": text, "variablesReference": 0})

    def tell_running(self) -> None:
        """The program has been running for a while, perhaps at the word of the debug console."""
        self.answer_typed()
        if not self._adapter.running:
            self._adapter.running = True
            self._client.event("continued", threadId=self._adapter.chosen_thread, allThreadsContinued=True)

    def settle(self) -> None:
        """Tell the editor where the program stands, if that is news."""
        adapter, session = self._adapter, self._adapter.session
        engine = session.engine
        adapter.breakpoints.report_changes(engine.breakpoints)
        was_running, adapter.running = adapter.running, False
        if engine.stop is None:
            if was_running or session.finished or self._exit is not None:
                self._tell_end()
        elif was_running or engine.stop is not self._stop:
            adapter.frames.forget()
            adapter.containers.forget()
            self._tell_stop(engine.stop)
        elif adapter.thread_id(engine.focus) != adapter.chosen_thread:
            # The protocol has no other way to have the editor select the thread that a command chose.
            self._tell_stop(engine.stop)

    def _tell_stop(self, stop: Stop) -> None:
        adapter = self._adapter
        reason = "exception" if is_failure(stop) else _REASONS.get(stop.reason, "step")
        if any(map(adapter.breakpoints.is_function, stop.breakpoints)):
            reason = "function breakpoint"
        elif reason == "step" and self._stop is None:
            reason = "entry"
        self._stop, self._exit = stop, None
        description = f"{PAST if stop.past else ''} {'' if stop.reason == 'step' else stop.text}".strip()
        adapter.chosen_thread, adapter.chosen_frame = adapter.thread_id(adapter.session.engine.focus), None
        self._client.event(
            "stopped",
            reason=reason,
            threadId=adapter.chosen_thread,
            allThreadsStopped=not adapter.session.engine.settings.non_stop,
            hitBreakpointIds=stop.breakpoints,
            **({"description": description} if description else {}),
            **({"text": stop.value or stop.text} if reason == "exception" else {}),
        )

    def _tell_end(self) -> None:
        if self._exit is not None:
            code, self._exit = self._exit.code, None
            self._client.event("exited", exitCode=code if code >= 0 else 128 - code)
        self.tell_terminated()

    def tell_terminated(self) -> None:
        if not self._terminated:
            self._terminated = True
            self._client.event("terminated")

"""Commands that run the program, forwards and backwards."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..attach.target import AttachedProgram
from ..protocol import Intervention, Motion
from ..records import CommandError, Exit, Frame, Stop
from .context import Context
from .table import command, need, no_argument, number

_STEP_REASONS = ("step", "started", "resumed", "blocked", "ended", "queued")


def _launch(session: Context, text: str, motion: Motion) -> None:
    engine = session.engine
    before = engine.program
    if text:
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise CommandError(f"bad arguments: {error}") from None
        source = None
        if len(words) >= 2 and words[-2] == "<":
            source, words = words[-1], words[:-2]
        elif words and words[-1].startswith("<") and text.endswith(words[-1]):
            source, words = words[-1][1:], words[:-1]
        engine.program = replace(before, args=tuple(words) or before.args, stdin_file=source)
    try:
        session.report(engine.launch(motion))
    except CommandError:
        engine.program = before
        raise


def _repeat(session: Context, text: str, once: Callable[[], Stop | Exit]) -> None:
    """Move a number of times, or until something other than a step stops the program."""
    count = number(text, "the count", default=1, least=1)
    outcome = once()
    for _ in range(count - 1):
        if isinstance(outcome, Exit) or outcome.reason not in _STEP_REASONS or session.interrupted:
            break
        try:
            outcome = once()
        except CommandError:
            session.report(outcome)  # the program has moved this far
            raise
    session.report(outcome)


def _move(session: Context, kind: Any, count: str = "", places: tuple[Frame, ...] = ()) -> None:
    engine = session.engine
    _repeat(session, count, lambda: engine.move(Motion(kind, engine.focus, places)))


def _places(session: Context, text: str) -> tuple[Frame, ...]:
    here = session.queries.place()
    places, remark = session.engine.sources.locate(text, here.path if here else None)
    if remark:
        session.say(remark)
    return places


@command("run [ARGS] [< FILE]", "Running", "r")
def run(session: Context, text: str) -> None:
    """Start the program afresh, from its files as they are now.

    Arguments, and a file for standard input, are kept for later runs.
    """
    _launch(session, text, Motion("continue"))


@command("start [ARGS] [< FILE]", "Running")
def start(session: Context, text: str) -> None:
    """Start the program afresh, and stop at the first statement of main, or of asyncio's first task.

    A script that neither imports stackthreads nor calls `asyncio.run` stops at its own first statement.
    """
    _launch(session, text, Motion("start"))


@command("continue [N]", "Running", "c", "cont", repeats=True)
def continue_(session: Context, text: str) -> None:
    """Run until something stops the program.

    With N, the breakpoint that it stands at stops it only at its Nth hit from now.
    """
    engine = session.engine
    skips = number(text, "the count", default=1, least=1) - 1
    for hit in engine.stop.breakpoints if engine.stop and skips else ():
        if hit in engine.breakpoints:
            engine.breakpoints.change(hit, ignore=skips)
    session.report(engine.move(Motion("continue")))


@command("step [N]", "Running", "s", repeats=True)
def step(session: Context, text: str) -> None:
    """Follow the processor: stop at whatever this node does next.

    It enters calls, new threads and woken threads. At a message, it traces the request. In asyncio it goes
    on to whichever task runs next, when this one is suspended or ends. It stays in its OS thread.
    """
    _move(session, "step", text)


@command("next [N]", "Running", "n", repeats=True)
def next_(session: Context, text: str) -> None:
    """Follow the thread: stop at its next statement, in the selected frame or an outer one.

    If the thread, task or OS thread blocks, or is blocked, it waits, while the others run. At a message, it
    lets the request run unseen.
    """
    _move(session, "next", text)


@command("follow [N]", "Running", "fo", repeats=True)
def follow(session: Context, text: str) -> None:
    """Step across nodes: if this line sends a message, stop in the thread that it starts or wakes.

    In asyncio and among OS threads, it goes to the task, OS thread or job that the line starts or wakes.
    """
    _move(session, "follow", text)


@command("finish", "Running", "fin", repeats=True)
def finish(session: Context, text: str) -> None:
    """Run until the selected frame returns, and show the value."""
    no_argument(text, "finish")
    _move(session, "finish")


@command("until [LOCATION]", "Running", "u", repeats=True, completes="location")
def until(session: Context, text: str) -> None:
    """Like next, but do not go back up a loop; or run to a location in this frame.

    Either way it stops if the frame returns.
    """
    _move(session, "until", places=_places(session, text) if text else ())


@command("advance LOCATION", "Running", completes="location")
def advance(session: Context, text: str) -> None:
    """Run until the selected thread reaches a location, in any frame, or the selected frame returns."""
    _move(session, "advance", places=_places(session, need(text, "advance")))


@command("kill", "Running", "k")
def kill(session: Context, text: str) -> None:
    """End the program, and stay in the debugger. From a process that it attached to, it only detaches."""
    no_argument(text, "kill")
    session.engine.inferior  # noqa: B018 (raises if nothing runs)
    session.queries.keep_timeline()
    session.engine.kill()
    if isinstance(session.engine.program, AttachedProgram):
        session.say("Detached: the process runs on.")
    else:
        session.emit(Exit(-9, "The program was killed."))


@command("input [TEXT]", "Running")
def input_(session: Context, text: str) -> None:
    """Give the program a line of standard input, in the TUI, an editor or the test driver."""
    session.send_input(text + "\n")


@command("stop-node N", "Running")
def stop_node(session: Context, text: str) -> None:
    """Lose a node, as in a power cut. The others learn of it when the program goes on."""
    index = number(need(text, "stop-node"), "a node")
    session.engine.intervene(Intervention("stop-node", index))
    session.say(f"Node {index} is lost.")


@command("restart-node N", "Running")
def restart_node(session: Context, text: str) -> None:
    """Start a node afresh, with a new creation."""
    index = number(need(text, "restart-node"), "a node")
    session.engine.intervene(Intervention("restart-node", index))
    session.say(f"Node {index} is restarted.")


@command("drop-message [ID]", "Running", completes="message")
def drop_message(session: Context, text: str) -> None:
    """Lose a `send` or a `reply` on its way between nodes, as a network might. Nobody is told.

    `info queues` shows each message's ID: `2:7` is the seventh that node 2 has sent. At a stop for a
    message that is about to be taken, no ID means that one. It needs the `sim` transport.
    """
    stop = session.engine.stop
    if not text and stop is not None and stop.message is not None:
        text = stop.message.id
    if not text:
        raise CommandError("drop-message needs the id of a message, which `info queues all` shows")
    session.engine.intervene(Intervention("drop-message", message=text))
    session.say(f"Message {text} is dropped.")


@command("reverse-step [N]", "Going back", "rs", repeats=True)
def reverse_step(session: Context, text: str) -> None:
    """Go back to the last point on this node at which step stops."""
    _repeat(session, text, lambda: session.history.go_back("step"))


@command("reverse-next [N]", "Going back", "rn", repeats=True)
def reverse_next(session: Context, text: str) -> None:
    """Go back to the selected thread's last statement in the selected frame or an outer one."""
    _repeat(session, text, lambda: session.history.go_back("next"))


@command("reverse-finish", "Going back", "rf", repeats=True)
def reverse_finish(session: Context, text: str) -> None:
    """Go back to the statement that called the selected frame, or that started its thread."""
    no_argument(text, "reverse-finish")
    session.report(session.history.go_back("finish"))


@command("reverse-continue", "Going back", "rc", repeats=True)
def reverse_continue(session: Context, text: str) -> None:
    """Go back to the last breakpoint or catchpoint, or to the statement that last changed a watched value."""
    no_argument(text, "reverse-continue")
    session.report(session.history.go_back("continue"))


@command("goto EVENT", "Going back")
def goto(session: Context, text: str) -> None:
    """Go back to an event, by its number in `info timeline`."""
    session.report(session.history.go_to(number(need(text, "goto"), "an event")))

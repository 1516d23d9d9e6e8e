"""The OS thread that runs the screen's commands."""

from debugger_kit import until

from stackthreads.debugger.protocol import Program
from stackthreads.debugger.records import Running, Stop
from stackthreads.ui.tui.worker import Notification, Worker


def listen(worker, heard):
    heard += [news.record for news in worker.take_news() if isinstance(news, Notification)]
    return heard


def test_an_interrupt_forgets_the_steps_that_were_typed_ahead(write):
    heard = []
    with Worker(Program(str(write("while True:\n    n = 1\n"))), ["run", "step", "step"]) as worker:
        until(lambda: any(isinstance(record, Running) for record in listen(worker, heard)))
        worker.interrupt()
        until(lambda: listen(worker, heard) and not worker.busy)
    assert [record.reason for record in heard if isinstance(record, Stop)] == ["interrupt"]


def test_running_to_a_line_that_is_not_reached_leaves_no_breakpoint(write):
    path, left = write("if False:\n    n = 1\n"), []
    with Worker(Program(str(path))) as worker:
        worker.perform(lambda session: session.run_to(f"{path}:2"), moves=True)
        worker.perform(lambda session: left.append((session.engine.alive, list(session.engine.breakpoints))))
        until(lambda: left)
    assert left == [(False, [])]

"""What listeners hear."""

import os
import threading

import pytest
from runtime_kit import everywhere, fail, forever

import stackthreads
from stackthreads import (
    Channel,
    Concurrent,
    Deadlock,
    exclusive,
    future,
    receive,
    reply,
    run,
    send,
    sleep,
    spawn,
    touch,
)
from stackthreads.scheduler import events, hooks, view
from stackthreads.scheduler.kernel import tracepoints


def names(main, *kinds, **options):
    heard = []
    with hooks.listening(lambda event: heard.append(type(event).__name__), *kinds):
        run(main, **options)
    return " ".join(heard)


def test_the_events_of_a_blocking_touch_and_its_reply():
    def main():
        channel = Channel()
        future(touch, channel)
        reply(channel, 1)

    assert names(main) == (
        "Opened Started Forked Started Touched Blocked Left Replied Resumed Ended Left Ended Left Closed"
    )
    assert tracepoints.started is None


def test_a_listener_that_is_added_as_a_thread_ends_hears_it_leave():
    left = []

    def on_end(event):
        hooks.unlisten(on_end, events.Ended)
        hooks.listen(left.append, events.Left)

    with hooks.listening(on_end, events.Ended):
        run(lambda: future(lambda: None))
    hooks.unlisten(left.append, events.Left)
    assert [str(event.thread.pid) for event in left] == ["<0.2.0>", "<0.1.0>"]


def test_a_resumption_names_its_cause_and_who_caused_it():
    class Door(Concurrent):
        @exclusive
        async def enter(self):
            await receive()

    async def main():
        door = Door()
        first, second = future(door.enter), future(door.enter)
        send(first.pid, None)
        future(send, second.pid, None, on=1)
        await sleep(0.001)

    def note(event):
        by = getattr(event.by, "kind", None) or (event.by and event.by.pid.number)
        heard.append((event.thread.pid.number, event.cause, by))

    heard = []
    with hooks.listening(note, events.Resumed):
        run(main, nodes=2)
    assert heard == [(3, "send", 1), (5, "release", 3), (5, "send", "send"), (1, "timer", None)]


@everywhere(without=["seeds"])
def test_node_0_reports_messages_drops_and_the_end(run):
    async def main():
        await touch(future(int, on=1))
        send(future(int).pid, "too late")
        await forever()

    def note(event):
        if event.node.index == 0:
            heard.append((type(event).__name__, len(view.heap(event.node))))

    heard = []
    kinds = events.Opened, events.Sent, events.Taken, events.Dropped, events.Fatal, events.Closed
    with hooks.listening(note, *kinds), pytest.raises(Deadlock):
        run(main)
    assert heard == [("Opened", 0), ("Sent", 0), ("Taken", 1), ("Dropped", 0), ("Fatal", 1), ("Closed", 0)]


@everywhere(without=["seeds"])
def test_a_remote_failure_is_fatal_on_node_0_before_anything_is_killed(run):
    async def main():
        spawn(fail, on=1)
        await forever()

    def note(event):
        heard.append(
            (event.pid.node, [view.state(thread) for thread in view.heap(view.nodes(event.node)[0])])
        )

    heard = []
    with hooks.listening(note, events.Fatal), pytest.raises(ValueError):
        run(main)
    assert heard == [(1, ["blocked"])]


seen_here = []


def test_forked_nodes_inherit_listeners_and_descriptors_and_notes_travel():
    def listen(event):
        if isinstance(event, events.Opened):
            os.write(writer, f"{event.node.index}.{event.node.creation} ".encode())
        elif isinstance(event, events.Sent):
            event.message.note = ("from", event.node.index)
        else:
            seen_here.append(event.message.note)

    async def main():
        await touch(future(int, on=1))
        stackthreads.restart_node(1)
        return await touch(future(lambda: (seen_here, threading.active_count()), on=1))

    reader, writer = os.pipe()
    with hooks.listening(listen, events.Opened, events.Sent, events.Taken):
        assert run(main, nodes=2, transport="process") == ([("from", 0)], 1)
    os.close(writer)
    with open(reader) as opened:
        assert sorted(opened.read().split()) == ["0.1", "1.1", "1.2"]

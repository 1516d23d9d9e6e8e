"""The read-only view."""

import sys
import threading

import pytest
from runtime_kit import fail

from stackthreads import Channel, future, kill, put, receive, reply, run, send, sleep, spawn, touch, wait_any
from stackthreads.scheduler import events, hooks, view
from stackthreads.scheduler.kernel import tracepoints


def test_a_listener_sees_the_heap_in_the_order_of_spilling_and_without_the_woken():
    async def waiter(gate):
        while True:
            await touch(gate)

    async def main():
        first = Channel()
        spawn(waiter, first), spawn(waiter, Channel())
        reply(first, None)

    def note(node, thread, *fields):
        heap = view.heap(node)
        seen.append(([other.id for other in heap], len(heap), thread in heap))

    seen = []
    for kind in events.Blocked, events.Resumed:
        hooks.listen_to_fields(note, kind)
    try:
        run(main)
    finally:
        hooks.unlisten(note, events.Blocked, events.Resumed)
    assert seen[1:4] == [([2, 3], 2, True), ([3], 1, False), ([3, 2], 2, True)]
    assert tracepoints.blocked is None


def test_a_message_says_what_it_is_for():
    async def main():
        channel = Channel()
        waiter = future(receive, on=1)
        send(waiter.pid, None)
        await touch(waiter)
        with pytest.raises(ValueError):
            await touch(failed := future(fail, on=1))
        await touch(replier := future(reply, channel, None, on=1))
        return [view.id_of(each.pid) for each in (waiter, failed, replier)], view.channel_number(channel)

    def note(event):
        message = event.message
        failure = view.is_failure(message) and str(view.sent_error(event.value))
        seen.append((message.kind, view.target_thread(message) or view.target_channel(message), failure))

    seen = []
    with hooks.listening(note, events.Sent):
        (waiter, failed, replier), channel = run(main, nodes=2)
    assert seen == [
        ("future", waiter, False), ("send", waiter, False), ("result", waiter, False),
        ("future", failed, False), ("result", failed, "boom"),
        ("future", replier, False), ("reply", channel, False), ("result", replier, False),
    ]  # fmt: skip


def test_a_wait_says_its_kind_and_whether_it_can_time_out():
    def main():
        pending = future(receive)
        for call in (touch, pending), (touch, Channel(), 9), (wait_any, pending), (sleep, 9), (sleep, 0):
            kill(future(*call).pid)

    def note(event):
        seen.append((view.wait_kind(event.wait), view.has_timeout(event.thread)))

    seen = []
    with hooks.listening(note, events.Blocked):
        run(main)
    kinds = ["mailbox", "future", "channel", "any", "sleep", "ready"]
    assert seen == [(kind, kind in ("channel", "sleep")) for kind in kinds]


@pytest.mark.parametrize("on", [0, 1])
def test_another_os_thread_sees_the_frames_of_stacked_threads(on):
    def look(node):
        stacked = [[frame.f_code.co_name for frame in view.frames(thread)] for thread in view.stack(node)]
        seen.append((stacked, "bottom" in [frame.f_code.co_name for frame in view.parked_frames(node)]))

    def hold(node):
        looker = threading.Thread(target=look, args=[node])
        looker.start()
        looker.join()

    def top():
        look(view.running_node())
        hold(view.running_node())

    def bottom():
        try:
            fail()
        except ValueError:
            future(top)
        return seen

    seen = []
    (here, parked_here), (there, parked_there) = run(lambda: touch(future(bottom, on=on)), nodes=2)
    assert (here[-2], here[-1][-2:]) == (["bottom"], ["look", "top"])
    assert (there[-2], there[-1][-2:], parked_here, parked_there) == (["bottom"], ["hold", "top"], True, True)


@pytest.mark.parametrize(
    ("kind", "least"),
    [
        (events.Started, view.STARTING_FRAMES),
        (events.Replied, view.OPERATION_FRAMES),
        (events.Consumed, view.OPERATION_FRAMES),
    ],
)
def test_the_frames_that_a_listener_may_skip_are_the_runtimes(kind, least):
    async def main():
        hooks.listen_to_fields(note, kind)
        future(int), spawn(int)
        reply(channel := Channel(), 1)
        await put(channel, 2)
        await touch(channel)

    def note(*fields):
        depths.append(next(depth for depth in range(20) if sys._getframe(depth + 2).f_code is main.__code__))

    depths = []
    try:
        run(main)
    finally:
        hooks.unlisten(note, kind)
    assert min(depths) >= least

"""The read-only view."""

from stackthreads import Channel, reply, run, spawn, touch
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

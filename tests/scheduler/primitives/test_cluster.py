"""Lost and restarted nodes."""

import pytest
from runtime_kit import Room, down, echo, everywhere, fail, forever

from stackthreads import (
    Channel,
    Down,
    NodeDown,
    Pid,
    Timeout,
    future,
    monitor,
    new,
    receive,
    reply,
    restart_node,
    run,
    send,
    spawn,
    stop_node,
    this_node,
    touch,
    wait_any,
)
from stackthreads.scheduler import view
from stackthreads.scheduler.remote.messenger import messenger_of


@everywhere
async def test_a_lost_node_fails_what_depends_on_it_and_runs_no_cleanup():
    log = Channel()

    async def resident():
        try:
            reply(log, "started")
            await forever()
        finally:
            reply(log, "cleanup")

    async def linked():
        spawn(forever, on=1, link=True)
        await forever()

    room, far = await new(Room, on=1), await touch(future(Channel, on=1))
    thread = future(resident, on=1)
    future(forever, on=1)  # a NodeDown that nobody touches is no failure
    waiters = [future(touch, far, on=2), future(wait_any, far), future(touch, thread, on=2)]
    monitor(thread.pid)
    partner = spawn(linked, monitor=True)
    await touch(log)
    await touch(future(stop_node, 1, on=2))
    assert {await down(), await down()} == {Down(thread.pid, "node lost"), Down(partner, "killed")}
    assert await touch(waiters.pop(1)) is far
    for source in thread, far, *waiters, future(int, on=1), future(room.seen):
        with pytest.raises(NodeDown, match="node 1"):
            await touch(source)
    reply(far, "dropped")
    send(thread.pid, "dropped")
    with pytest.raises(Timeout):
        await touch(log, timeout=0.005)


@everywhere
async def test_a_node_can_stop_itself():
    with pytest.raises(NodeDown):
        await touch(future(lambda: (stop_node(1), fail()), on=1))
    assert await touch(future(this_node, on=2)) == 2


@everywhere(without=["mpi"])
async def test_a_restarted_node_is_new_and_reuses_no_live_pid():
    def plant():
        return spawn(forever, on=2)

    old, room = spawn(forever, on=1, monitor=True), await new(Room, on=1)
    planted = {await touch(future(plant, on=1))}
    for restarter in 0, 2, 0:
        await touch(future(restart_node, 1, on=restarter))
        planted.add(await touch(future(plant, on=1)))
    assert len(planted) == 4
    assert await down() == Down(old, "node lost")
    fresh = future(receive, on=1)
    assert fresh.pid.creation not in (0, old.creation)
    send(Pid(old.node_name, fresh.pid.number, fresh.pid.serial, old.creation), "stale")
    send(fresh.pid, "current")
    assert await touch(fresh) == "current"
    with pytest.raises(NodeDown):
        await room.seen()
    with pytest.raises(NodeDown):
        await touch(future(restart_node, 1, on=1))
    stop_node(2)
    restart_node(2)
    assert await touch(future(lambda: touch(future(echo, 5, on=2)), on=1)) == 5


@everywhere(without=["sim", "seeds", "process"])
async def test_mpi_says_that_it_cannot_restart_a_rank():
    with pytest.raises(RuntimeError, match="cannot restart"):
        restart_node(1)
    assert await touch(future(this_node, on=1)) == 1


def test_a_channel_forgets_the_touchers_of_a_lost_node():
    async def main():
        channel = Channel()
        toucher = future(touch, channel, on=1)
        await touch(future(int, on=1))
        assert channel._first is not None
        stop_node(1)
        with pytest.raises(NodeDown):
            await touch(toucher)
        return channel._first, messenger_of(view.running_node()).asked

    assert run(main, nodes=2) == (None, {})


@everywhere
async def test_a_thread_that_has_ended_is_not_reported_again_when_its_node_is_lost():
    spawn(int, on=1, monitor=True)
    assert (await down()).reason == "ended"
    waiting = future(forever, on=1)
    stop_node(1)
    with pytest.raises(NodeDown):
        await touch(waiting)
    with pytest.raises(Timeout):
        await receive(timeout=0)

"""The timeline as a whole: its reach, its times, its filters, and a message as one event."""

import pytest

from stackthreads.debugger.records import CommandError
from stackthreads.debugger.text import render
from stackthreads.debugger.timeline import MAX_EVENTS

VOTE = """
from stackthreads import future, receive, run, self_pid, send, spawn, touch

async def voter():
    for _ in range(2):
        word, sender = await receive()
        send(sender, f"Yes to {word}")

async def main():
    peer = spawn(voter, on=1)
    for word in "tea", "a walk":
        send(peer, (word, self_pid()))  # ask
        await receive()

run(main, nodes=2)
"""
MANY = """
import sys
from stackthreads import future, run

def first(): pass
def rest(): pass

async def main():
    future(first)
    for _ in range(int(sys.argv[1])):
        future(rest)
    breakpoint()

run(main)
"""


def messages(d, **filters):
    return [event for event in d.events(fold=True, **filters) if event.kind == "message"]


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_after_the_exit_a_message_is_one_event_from_sender_to_receiver(stdb, write, transport):
    d = stdb(write(VOTE), transport=transport)
    d.run_to_exit()
    found = messages(d)
    voter = found[0].other
    assert [(event.payload, event.thread, event.other) for event in found] == [
        ("voter()", "<0.1.0>", voter),
        ("('tea', <0.1.0>)", "<0.1.0>", voter),
        ("'Yes to tea'", voter, "<0.1.0>"),
        ("('a walk', <0.1.0>)", "<0.1.0>", voter),
        ("'Yes to a walk'", voter, "<0.1.0>"),
    ]
    assert found[2].text == f"'Yes to tea'  {voter} → <0.1.0>"
    assert [step.kind for step in found[2].steps] == ["send", "take", "resume"]
    unfolded = [step for event in d.events(fold=True) for step in event.steps or [event]]
    assert sorted(map(repr, unfolded)) == sorted(map(repr, d.events()))


def test_a_message_in_flight_says_so(stdb, write):
    d = stdb(write(VOTE))
    d.start()
    d.next()
    assert [event.text for event in messages(d)] == ["voter()  <0.1.0> → node 1, not yet taken"]


def test_filters(stdb, write):
    d = stdb(write(VOTE))
    d.run_to_exit()
    assert [event.payload for event in messages(d, text="yes to")] == ["'Yes to tea'", "'Yes to a walk'"]
    assert messages(d, text="YES") == []
    assert {event.node for event in d.events(node=1)} == {1}
    assert all("<0.1.0>" in (event.thread, event.other) for event in d.events(thread="0.1"))
    [row] = d.command("info timeline 1 thread 0.1 node 1 'Yes to")
    assert render(row).startswith(f"  · #{row.index} {row.elapsed:.3f} s  'Yes to a walk'")
    assert [row.kind for row in d.command("info timeline all steps Yes to tea")] == ["send", "take"]
    assert render(d.command('info timeline "node x"')[0]) == "No event matches."
    with pytest.raises(CommandError, match="a node is a number"):
        d.command("info timeline node x")


def test_it_reaches_far_back_but_is_bounded(stdb, write):
    d = stdb(write(MANY), "5000")
    d.run()
    assert [event.index for event in d.events(None)] == list(range(1, 10_004))
    d.command("kill")
    assert [event.index for event in d.events(text="started first")] == [2]
    d.move(f"run {MAX_EVENTS // 2}")
    events = d.events(None)
    assert (len(events), events[0].index) == (MAX_EVENTS, 4)


def test_times_leave_out_the_stops(stdb, write):
    d = stdb(write(VOTE))
    d.start()
    d.command("call __import__('time').sleep(0.5)")
    d.run_to_exit()
    first, *_, last = events = d.events()
    assert [event.elapsed for event in events] == sorted(event.elapsed for event in events)
    assert (last.time - first.time) - (last.elapsed - first.elapsed) >= 0.5


def test_before_any_run_there_is_none(stdb, write):
    with pytest.raises(CommandError, match="has not run yet"):
        stdb(write(VOTE)).events()


def test_a_message_that_wakes_two_threads_hides_neither(stdb, write):
    program = write("""
        from stackthreads import future, run, touch

        async def wait(answer):
            await touch(answer)

        async def main():
            answer = future(int, on=1)
            for waiter in [future(wait, answer), future(wait, answer)]:
                await touch(waiter)

        run(main, nodes=2)
    """)
    d = stdb(program)
    d.run_to_exit()
    events = d.events(fold=True)
    result = next(index for index, event in enumerate(events) if event.payload == "result 0")
    first, *later = events[result:]
    assert [step.kind for step in first.steps] == ["send", "take", "resume"]
    assert (later[0].kind, later[0].thread) == ("end", first.other)
    assert [event.kind for event in later if event.message == first.message] == ["resume"]


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_our_threads_have_their_names_on_every_node(stdb, write, transport):
    named = VOTE.replace("on=1", "on=1, name='voter one'").replace("import future", "import set_name")
    d = stdb(write(named.replace("    peer =", "    set_name('chair')\n    peer =")), transport=transport)
    d.break_at(6, thread="voter one")
    voter = d.run().thread
    assert d.why("chair").waits[0].thread.pid == "<0.1.0>"
    d.delete()
    d.run_to_exit()
    assert [event.text for event in messages(d, thread="voter one", text="tea")] == [
        f"('tea', <0.1.0>)  <0.1.0> chair → {voter} voter one",
        f"'Yes to tea'  {voter} voter one → <0.1.0> chair",
    ]

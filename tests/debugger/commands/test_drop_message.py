"""Losing a message at the prompt."""

import pytest
from debugger_kit import play

from stackthreads.debugger.records import CommandError

LETTERS = """
    from stackthreads import *

    async def collect():
        letters = []
        while (letter := await receive()) != "end":
            letters.append(letter)
        return letters

    async def main():
        collector = future(collect, on=1)  # @first
        for letter in "a", "b", "c", "end":
            send(collector.pid, letter)
        letters = await touch(collector)  # @sent
        print(letters)  # @got

    run(main, nodes=2)
"""


@pytest.fixture
def at_sent(stdb, write):
    path = write(LETTERS)
    d = play(stdb(path), path, "break @sent\nbreak @got\nrun -> breakpoint main @sent")
    return d, lambda script: play(d, path, script)


def test_the_message_with_the_id_that_is_shown_never_arrives(at_sent):
    d, go = at_sent
    d.command("info queues 1")
    assert "message 0:3 from <0.1.0>: the message 'b' to" in d.transcript
    d.command("drop-message 0:3")
    assert [message.id for message in d.queues(1).messages] == ["0:1", "0:2", "0:4", "0:5"]
    row = d.events()[-1]
    assert (row.kind, row.node, row.message) == ("drop", 1, "0:3")
    assert row.text.startswith("the message 'b' to") and row.text.endswith("dropped at the prompt")
    go("continue -> breakpoint main @got\nprint letters -> ['a', 'c']")


@pytest.mark.parametrize("then", ["step", "next"])
def test_at_a_message_stop_it_is_the_one_about_to_be_taken(at_sent, then):
    d, go = at_sent
    d.catch("message", "kind == 'send'")
    assert d.cont().message.id == "0:2"
    d.command("delete")
    go("drop-message\ndrop-message -> error no message 0:2 is waiting")
    d.move(then)
    d.run_to_exit()
    assert d.output == "['b', 'c']\n"


def test_a_refusal_says_why_and_changes_nothing(at_sent):
    _, go = at_sent
    go("""
        drop-message       -> error needs the id of a message
        drop-message 0:9   -> error no message 0:9 is waiting
        drop-message x y   -> error `info queues all` shows
        drop-message 0:1   -> error only a send or a reply
        continue           -> breakpoint main @got
        drop-message 0:2   -> error no message 0:2 is waiting
        print letters      -> ['a', 'b', 'c']""")


def test_it_needs_sim(stdb, write):
    d = stdb(write(LETTERS), transport="process")
    d.start()
    with pytest.raises(CommandError, match="needs the sim transport; this run uses process"):
        d.command("drop-message 0:1")


def test_it_happens_again_when_the_history_is_run_again(at_sent):
    d, go = at_sent
    go("""
        drop-message 0:3
        continue         -> breakpoint main @got
        next             -> exit 0
        tbreak @first
        reverse-continue -> breakpoint main @got
        reverse-continue -> breakpoint main @sent
        reverse-continue -> breakpoint main @first
        continue         -> breakpoint main @sent
        continue         -> breakpoint main @got
        print letters    -> ['a', 'c']""")
    assert [event.message for event in d.events(100) if event.kind == "drop"] == ["0:3"]


def test_in_the_past_it_begins_a_new_future_unless_it_is_refused(at_sent):
    d, go = at_sent
    go("""
        continue         -> breakpoint main @got
        reverse-continue -> breakpoint main @sent
        drop-message 0:9 -> error no message
        stop-node 0      -> error node 0""")
    assert not d.move("present").past
    go("""
        print letters    -> ['a', 'b', 'c']
        reverse-continue -> breakpoint main @sent
        drop-message 0:2
        continue         -> breakpoint main @got
        print letters    -> ['b', 'c']""")

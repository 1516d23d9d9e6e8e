"""A failing schedule in the debugger, whose own patches lie beneath the simulation's."""

import pytest


@pytest.fixture
def debug(stdb, racy):
    def call(name, *commands):
        assert stdb("explore", "--seconds", 60, "--out", "found.json", racy(name)).code == 1
        text = stdb(
            "--batch", "--replay", "found.json", *(f"-ex={each}" for each in commands), racy(name)
        ).text
        assert "Departure" not in text, text
        return text

    return call


@pytest.mark.parametrize(
    ("name", "stop", "command", "answer"),
    [
        ("late_job", "Uncaught AssertionError", "print saved", "[2, 1]"),
        ("late_connection", "Uncaught AssertionError", "bt", "main at late_connection.py"),
        ("unretrieved", "Uncaught KeyError", "bt", "flush at unretrieved.py:14"),
        ("late_result", "(asyncio only logs it)", "info threads", "in main at late_result.py"),
        ("lock_order", "Deadlock: nothing", "info threads", "in both at lock_order.py:13 waits for lock"),
        ("thread_spins", "Spin: OS thread 1", "print self.may_finish", "False"),
    ],
)
def test_the_replay_stops_at_the_failure(debug, name, stop, command, answer):
    before, found, after = debug(name, "run", command).partition(stop)
    assert found and answer in after, before + found + after


def test_stops_steps_and_questions_do_not_change_the_schedule(debug):
    commands = ["break late_job.py:14", "run", "why <0.2.0>", "print asyncio.get_running_loop().time() > 0"]
    text = debug("late_job", *commands, "next", "delete", "continue")
    assert "late_job.py:10 waits for" in text and "True" in text
    assert "Uncaught AssertionError" in text


def test_one_can_go_back_from_a_spin_though_a_timer_has_looked_at_it_again_and_again(debug):
    text = debug("task_spins", "run", "rs", "tbreak task_spins.py:10", "rc", "print len(loaded)")
    assert "task_spins.py:10  [in the past]" in text and text.endswith("\n0\n"), text

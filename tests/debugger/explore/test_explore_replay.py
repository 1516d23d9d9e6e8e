"""Replay, its departures, and damaged schedule files."""

import json
import random
import runpy
from pathlib import Path

import pytest
from exploring_tools import HERE, RACES, SAMPLES

from stackthreads import Deadlock, NodeDown
from stackthreads.debugger.explore.replay import Departure, replaying
from stackthreads.debugger.explore.schedule import MAX_BYTES, ScheduleError, load
from stackthreads.scheduler import events, hooks

SAVED = "saved.json"


def replay(program):
    with replaying(load(SAVED)):
        runpy.run_path(str(program), run_name="__main__")


@pytest.fixture
def late(cli):
    """A copy of a sample, with its failing schedule saved."""
    program = Path("late.py")
    program.write_text((SAMPLES / "late_reply.py").read_text())
    assert cli(program, "--out", SAVED).code == 1
    return program


def edit(program, old, new):
    assert old in program.read_text()
    program.write_text(program.read_text().replace(old, new))


@pytest.mark.parametrize("name", RACES)
def test_a_replay_fails_in_the_same_way_with_or_without_listeners(cli, name):
    out = cli(SAMPLES / f"{name}.py", "--out", SAVED, "--runs", 2000).out
    with pytest.raises((AssertionError, Deadlock)) as plain:
        replay(SAMPLES / f"{name}.py")
    with pytest.raises(plain.type) as watched, hooks.listening(lambda event: None):
        replay(SAMPLES / f"{name}.py")
    assert str(watched.value) == str(plain.value)
    assert str(plain.value) in out


def test_random_repeats(cli, write):
    program = write("import random\nnumber = run(random.random)\nassert number > 0.05, number")
    out = cli(program, "--out", SAVED).out
    with pytest.raises(AssertionError) as failure:
        replay(program)
    assert f"AssertionError: {failure.value}" in out


def test_a_print_or_a_comment_is_no_departure(late):
    edit(late, "    for number", "    # look here\n    print('starting')\n    for number")
    with pytest.raises(AssertionError, match="3 squared is not 4"):
        replay(late)


def test_an_added_operation_stops_the_run_at_once_and_says_where(late, capsys):
    edit(late, "        try:", "        spawn(print, 'went on', on=1)\n        try:")
    line = late.read_text().splitlines().index("        try:")
    fatal = []
    with pytest.raises(Departure) as departure, hooks.listening(fatal.append, events.Fatal):
        replay(late)
    assert departure.match(rf"at decision \d of \d+, with <0.1.0> in main at late.py:({line}|{line + 2})")
    assert [event.error for event in fatal] == [departure.value]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("run(main, nodes=2)", "pass", "after 0 of .* ended early, without a failure"),
        ("run(main, nodes=2)", "1 / 0", "ended early, with ZeroDivisionError"),
        (
            "assert answer == number * number,",
            "if number == 3: return\n        _ =",
            "ended without a failure",
        ),
        (
            "assert answer == number * number,",
            "raise KeyError(0)\n        _ =",
            "ended with KeyError in main",
        ),
        ("assert answer == number * number,", "_ =", "departs from the record"),
        ("run(main, nodes=2)", "try: run(main, nodes=3)\n    except Exception: pass", "departs from the"),
    ],
)
def test_no_departure_is_silent(late, old, new, words):
    edit(late, old, new)
    with pytest.raises(Departure, match=words):
        replay(late)


@pytest.mark.parametrize("argv", [["peterson"], ["quorum"], ["two_phase_commit"]], ids=str)
def test_a_departure_at_any_decision_ends_the_run_cleanly(cli, monkeypatch, argv):
    monkeypatch.setattr("stackthreads.debugger.explore.report._SHRINK_SECONDS", 0)
    monkeypatch.setattr("sys.argv", ["", *argv])
    cli(HERE / "known_bugs.py", *argv, "--out", SAVED, "--runs", 5000)
    good = load(SAVED)
    for index in range(good.length):
        checks = good.checks[: 4 * index] + "none" + good.checks[4 * index + 4 :]
        with (
            pytest.raises(Departure, match=f"at decision {index + 1} of"),
            replaying(good._replace(checks=checks)),
        ):
            runpy.run_path(str(HERE / "known_bugs.py"), run_name="__main__")


def test_a_race_with_a_lost_node_is_found_and_replayed(cli, write):
    program = write("""
        async def main():
            answer = future(abs, 1, on=1)
            await sleep(0.01)
            spawn(restart_node, 1, on=1)
            stop_node(1)
            await touch(answer)
        run(main, nodes=2)
    """)
    assert cli(program, "--out", SAVED).code == 1
    with pytest.raises(NodeDown):
        replay(program)


def test_a_long_run_has_a_small_file_and_still_shows_a_departure(cli, write):
    text = """
        async def main():
            for turn in range(5000):
                await sleep(0)
                {}
            1 / 0
        run(main)
    """
    cli(write(text.format("")), "--out", SAVED)
    assert Path(SAVED).stat().st_size < 5000
    with pytest.raises(ZeroDivisionError):
        replay("program.py")
    with pytest.raises(Departure, match=r"between decisions 50\d\d and 50\d\d"):
        replay(write(text.format("turn == 2500 and future(abs, 1)")))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3}, "from a newer stackthreads"),
        ({"version": "1"}, '"version" must be a whole number'),
        ({"format": "other"}, "not a schedule file"),
        ({"nodes": True}, '"nodes" must be'),
        ({"max_delay": float("nan")}, '"max_delay" must be'),
        ({"picks": [[3, 1], [2, 1]]}, "in order"),
        ({"picks": [[10**6, 1]]}, 'below "length"'),
        ({"checks": "00"}, "does not fit"),
        ({"failure": "\x1b[2J"}, '"failure" must be'),
    ],
)
def test_a_bad_field_is_refused_by_name(late, change, words):
    Path(SAVED).write_text(json.dumps(json.loads(Path(SAVED).read_text()) | change))
    with pytest.raises(ScheduleError, match=words):
        load(SAVED)


@pytest.mark.parametrize("data", [b"", b"[" * 100_000, b"\x80\x04N.", b"[]", b"1" * 10_000, None])
def test_other_files_are_refused(tmp_path, data):
    with open(tmp_path / SAVED, "wb") as file:
        file.truncate(MAX_BYTES + 1) if data is None else file.write(data)
    with pytest.raises(ScheduleError, match="not a schedule file"):
        load(str(tmp_path / SAVED))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(late, encoding):
    schedule = load(SAVED)
    Path(SAVED).write_text(Path(SAVED).read_text(), encoding=encoding, newline="\r\n")
    assert load(SAVED) == schedule


def test_fuzzed_files_are_refused_or_depart_or_replay(late):
    good, draws = Path(SAVED).read_bytes(), random.Random(0)
    odd = [None, -1, 0, 1, 7, 2**70, 1e308, 0.5, "", "f" * 40, "\0", [], [[]], [[0, 999]], [[1, 1]], {}, True]
    endings = set()
    for _ in range(600):
        if draws.random() < 0.5:
            data = bytearray(good)
            start = draws.randrange(len(data))
            data[start : start + draws.randrange(3)] = draws.choice(
                [draws.randbytes(1), b"1", b"", b"[", b"-"]
            )
        else:
            fields = json.loads(good)
            data = json.dumps(fields | {draws.choice(list(fields)): draws.choice(odd)}).encode()
        Path(SAVED).write_bytes(data)
        with pytest.raises((ScheduleError, Departure, AssertionError)) as ending:
            replay(late)
        assert ending.type is not AssertionError or ending.match("3 squared is not 4")
        endings.add(ending.type)
    assert len(endings) == 3


@pytest.mark.parametrize("options", ["frozen=True", "slots=True", "frozen=True, slots=True"])
@pytest.mark.parametrize("on", [0, 1])
def test_an_exception_that_is_a_dataclass_is_reported_and_replayed(cli, write, options, on):
    program = write(f"""
        from dataclasses import dataclass
        @dataclass({options})
        class Overdrawn(Exception):
            amount: int
        def withdraw():
            raise Overdrawn(5)
        async def main():
            inbox = Channel()
            for node in (1, 2):
                spawn(reply, inbox, node, on=node)
            if await touch(inbox) == 2:
                await touch(future(withdraw, on={on}))
        run(main, nodes=3)
    """)
    code, out, _ = cli(program, "--out", SAVED)
    assert code == 1
    assert "Overdrawn: 5" in out
    assert load(SAVED).failure == "Overdrawn"
    with pytest.raises(Exception, match="5") as failure:
        replay(program)
    assert failure.typename == "Overdrawn"

"""What the search finds, what it leaves alone, and what it says of its coverage."""

import json
import re
from pathlib import Path

import known_bugs
import polite_programs
import pytest
from exploring_tools import HERE, RACES, SAMPLES, python

from stackthreads.debugger.explore import policies, search
from stackthreads.debugger.explore.policies.uniform import UniformPolicy

RACE = """
    async def main():
        inbox = Channel()
        for node in (1, 2):
            spawn(reply, inbox, node, on=node)
        if await touch(inbox) == 2:
            {}
    run(main, nodes=3)
"""


@pytest.mark.parametrize("name", RACES)
def test_a_sample_passes_plainly_and_fails_when_explored(cli, name):
    assert python(SAMPLES / f"{name}.py").returncode == 0
    code, out, _ = cli(SAMPLES / f"{name}.py", "--runs", 2000)
    assert code == 1
    assert ("Deadlock" if name in ("philosophers", "transfer_cycle") else "AssertionError") in out
    assert f"stdb --replay {name}.schedule.json -ex run " in out


@pytest.mark.parametrize("name", RACES)
def test_a_fixed_twin_is_left_alone(cli, name):
    code, out, _ = cli(SAMPLES / f"{name}_fixed.py", "--runs", 250)
    assert (code, out[:10]) == (0, "No failure")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", known_bugs.BUGS)
def test_a_known_bug_is_found_and_its_cure_is_not_accused(cli, monkeypatch, name):
    monkeypatch.setattr("stackthreads.debugger.explore.report._SHRINK_SECONDS", 0.2)
    code, out, _ = cli(HERE / "known_bugs.py", name, "--runs", 5000)
    assert code == 1
    assert "What had to happen out of turn" in out
    assert cli(HERE / "known_bugs.py", name, "fixed", "--runs", 80).code == 0


@pytest.mark.parametrize("name", polite_programs.NAMES)
def test_no_false_alarm(cli, name):
    code, out, _ = cli(HERE / "polite_programs.py", name, "--runs", 160)
    assert code == 0, out


@pytest.mark.parametrize("policy", policies.names())
def test_every_policy_finds_a_plain_race_and_lets_a_busy_loop_end(cli, write, policy):
    assert cli(write(RACE.format("1 / 0")), "--policy", policy, "--runs", 200).code == 1
    assert cli(HERE / "polite_programs.py", "take_turns", "--policy", policy, "--runs", 30).code == 0


def test_pct_finds_the_overtaking_that_uniform_misses(cli):
    assert cli(SAMPLES / "overtaking.py", "--policy", "uniform", "--runs", 60).code == 0
    code, out, _ = cli(SAMPLES / "overtaking.py", "--policy", "pct", "--runs", 60)
    [line] = json.loads(Path("overtaking.schedule.json").read_text())["story"]
    assert code == 1
    assert line in out
    assert re.match("the call of Store.write from node 0 to node 1 .* after the call of Store.read", line)


def test_shrinking_leaves_only_the_delivery_that_matters(cli, write):
    program = write("""
        async def chatter():
            for _ in range(10):
                await touch(future(abs, 1, on=3))
        async def main():
            inbox = Channel()
            noise = [future(chatter, on=node) for node in (1, 2)]
            for thread in noise:
                await touch(thread)
            future(reply, inbox, "first", on=1)
            future(reply, inbox, "second", on=2)
            assert await touch(inbox) == "first"
        run(main, nodes=4)
    """)
    assert cli(program, "--policy", "uniform", "--runs", 100).code == 1
    saved = json.loads(Path("program.schedule.json").read_text())
    assert len(saved["story"]) == 1
    assert len(saved["picks"]) <= 3


@pytest.mark.parametrize("jobs", [1, 3])
def test_exhaustive_runs_each_order_exactly_once(cli, write, jobs):
    program = write("""
        order = []
        async def step(name):
            await sleep(0)
            order.append(name)
        async def main():
            for name in "abcd":
                future(step, name)
        run(main)
        import sys
        if sys.argv[1:]:
            with open("orders", "a") as log:
                log.write("".join(order) + "\\n")
    """)
    cli(program, "log", "--policy", "exhaustive", "--allow-effects")
    code, out, _ = cli(program, "--policy", "exhaustive", "--jobs", jobs)
    orders = Path("orders").read_text().split()
    assert (code, len(orders), len(set(orders))) == (0, 24, 24)
    assert "exhaustive: the program has 24 schedules" in out
    assert "Not every schedule" in cli(program, "--policy", "exhaustive", "--runs", 23, "--jobs", jobs).out


def test_the_result_depends_on_the_seed_and_not_on_the_cores(cli):
    def found(seed, jobs):
        words = "--policy", "pct", "--runs", 5000, "--out", "s.json", "--force"
        out = cli(SAMPLES / "transfer_cycle.py", "--seed", seed, "--jobs", jobs, *words).out
        return out.split()[1], Path("s.json").read_text()

    assert found(1, jobs=1) == found(1, jobs=3) != found(2, jobs=3)


def test_one_schedule_is_said_with_its_reason(cli, write):
    code, out, _ = cli(write("run(lambda: future(abs, 1))"))
    assert code == 0
    assert "only one schedule" in out
    assert "a thread runs until it blocks" in out


@pytest.mark.parametrize(
    ("text", "reason"), [("pass", "never calls"), ("import os; os._exit(0)", "os._exit")]
)
def test_a_search_that_could_vary_nothing_is_no_success(cli, write, text, reason):
    code, out, err = cli(write(text))
    assert (code, out) == (2, "")
    assert reason in err


def test_a_broken_policy_is_not_blamed_on_the_program(cli, write, monkeypatch):
    monkeypatch.setattr(UniformPolicy, "choose", lambda *_: {}["oops"])
    code, _, err = cli(write(RACE.format("pass")), "--policy", "uniform")
    assert code == 2
    assert "the policy failed" in err and "KeyError: 'oops'" in err


@pytest.mark.parametrize("folder", ["site-packages", "target"])
def test_what_a_library_remembers_hides_no_failure(cli, write, monkeypatch, tmp_path, folder):
    (tmp_path / folder / "memo-1.dist-info").mkdir(parents=True)
    (tmp_path / folder / "memo-1.dist-info" / "RECORD").write_text("memo.py,,\n")
    write("seen = []", f"{folder}/memo.py")
    monkeypatch.syspath_prepend(tmp_path / folder)
    program = write("    import memo" + RACE.format("assert memo.seen") + "    memo.seen.append(1)")
    assert cli(program, "--runs", 200).code == 1


def test_random_is_varied_even_with_one_schedule(cli, write):
    assert cli(write("import random\nrun(lambda: 1 / random.randrange(30))"), "--runs", 1000).code == 1


def test_a_longer_delay_lets_a_longer_timeout_win(cli, write):
    program = write("""
        async def main():
            await touch(future(abs, 1, on=1), timeout=3)
        run(main, nodes=2)
    """)
    assert cli(program).code == 0
    assert "Timeout" in cli(program, "--max-delay", 5).out


def test_each_run_imports_the_users_modules_anew(cli, write):
    write("seen = []", "helper.py")
    program = write(
        "    import helper\n    helper.seen.append(1)\n    assert helper.seen == [1]" + RACE.format("pass")
    )
    code, out, _ = cli(program, "--runs", 30)
    assert code == 0
    assert "One run failed" not in out


def test_state_left_in_a_library_raises_no_false_alarm(cli, write):
    program = write(
        "    import os\n    assert not hasattr(os, 'mark')\n    os.mark = 1" + RACE.format("pass")
    )
    code, out, _ = cli(program, "--runs", 30)
    assert code == 0
    assert "a new process for each run" in out
    assert "One run failed" not in cli(program, "--runs", 30, "--isolate").out


def test_a_livelock_is_shown_with_what_main_waits_for(cli, write):
    program = write(
        """
        async def spin():
            while True:
                await sleep(0)
    """
        + RACE.format("await touch(future(spin))").replace("\n    ", "\n        ")
    )
    code, out, _ = cli(program, "--steps", 3000)
    assert code == 1
    assert "did not end within 3000 steps" in out
    assert re.search(r"<0\.1\.0> in main at program.py:\d+ waits for the future of", out)


def test_polling_for_a_timer_is_not_called_a_livelock(cli, write):
    program = write("""
        async def main():
            timer = future(sleep, 0.5)
            while "done" not in repr(timer):
                await sleep(0)
        run(main)
    """)
    code, out, _ = cli(program, "--steps", 2000, "--runs", 3)
    assert code == 0
    assert "showed nothing" in out
    assert "only one schedule" not in out


@pytest.mark.parametrize("hang", ["while True: pass", "import time; time.sleep(1000)"])
def test_a_run_that_hangs_is_a_failure_at_its_line(cli, write, monkeypatch, hang):
    monkeypatch.setattr(search, "_STALL_SECONDS", 0.3)
    code, out, _ = cli(write(RACE.format(hang)), "--runs", 100)
    assert code == 1
    assert "no runtime operation" in out
    assert hang in out


def test_a_first_run_that_hangs_is_refused_with_its_line(cli, write, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_RUN_SECONDS", 0.3)
    code, _, err = cli(write("while True: pass"), "--seconds", 0.3)
    assert code == 2
    assert "program.py:2" in err


@pytest.mark.parametrize(
    ("ending", "code", "words"),
    [
        ("import os; os._exit(3)", 1, "exited with status 3"),
        ("print('bad luck'); raise SystemExit(4)", 1, "bad luck"),
        ("import sys; sys.stdout.close(); 1 / 0", 1, "ZeroDivisionError"),
        ("raise SystemExit(0)", 0, "No failure"),
        ("future(lambda: 1 / 0)", 1, "nobody touched"),
        ("raise ValueError('\\x1b[2J')", 1, "ValueError: \\x1b[2J"),
    ],
)
def test_ways_to_end(cli, write, ending, code, words):
    result = cli(write(RACE.format(ending)), "--runs", 50)
    assert result.code == code
    assert words in result.out

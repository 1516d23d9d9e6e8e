"""The words that `stdb explore` takes, and the files that it writes."""

import json
import os
import shlex
import sys
from pathlib import Path

import pexpect
import pytest
from exploring_tools import SAMPLES, python

LATE = SAMPLES / "late_reply.py"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "PROGRAM"),
        (["absent.py"], "cannot read absent.py"),
        ([LATE, "--runs", "0"], "'0' is not a whole number of 1 or more"),
        ([LATE, "--seconds", "nan"], "'nan' is not a number"),
        ([LATE, "--nodes", "9999"], "from 1 to 4,096"),
        ([LATE, "--policy", "psychic"], "pct"),
        ([LATE, "--rnus", "5"], "unrecognized option: --rnus"),
        (["-x", LATE], "unrecognized option: -x"),
        ([LATE, "--out", "no/such/folder"], "a folder that exists"),
    ],
)
def test_a_usage_error_names_its_cause(cli, words, cause):
    code, out, err = cli(*words)
    assert (code, out) == (2, "")
    assert cause in err


def test_a_syntax_error_is_a_usage_error(cli, write):
    code, _, err = cli(write("def f(:"))
    assert code == 2
    assert "program.py:2: SyntaxError" in err


def test_no_file_is_replaced_unasked(cli):
    Path("late_reply.schedule.json").write_text("mine")
    for _ in range(2):
        assert "Saved the schedule as late_reply-2.schedule.json" in cli(LATE).out
    assert cli(LATE, "--out", "late_reply.schedule.json").code == 2
    assert Path("late_reply.schedule.json").read_text() == "mine"
    assert cli(LATE, "--out", "late_reply.schedule.json", "--force").code == 1
    assert json.loads(Path("late_reply.schedule.json").read_text())["version"] == 2


def test_arguments_and_nodes_reach_the_program_and_the_record(cli, write):
    program = write("import sys\nsys.exit(repr((sys.argv[1:], run(node_count))))", "it's ü $x.py")
    code, out, _ = cli("--nodes", 3, program, "a b", "--runs", 5, "--", "--runs", "c")
    assert code == 1
    assert "(['a b', '--runs', 'c'], 3)" in out
    words = shlex.split(out.splitlines()[-1])
    assert words == ["stdb", "--replay", "it's ü $x.schedule.json", "-ex", "run", program]
    saved = json.loads(Path(words[2]).read_text())
    assert (saved["args"], saved["nodes"]) == (["a b", "--runs", "c"], 3)


def test_the_order_of_sets_is_that_of_a_replay(cli, write):
    program = write("raise SystemExit(f'hash {hash(\"a\")}')")
    found = python(
        "-m", "stackthreads.ui", "explore", program, environment={**os.environ, "PYTHONHASHSEED": "7"}
    )
    assert found.returncode == 1
    assert python(program).stderr.strip() in found.stdout


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_ends_the_search(tmp_path):
    words = ["-m", "stackthreads.ui", "explore", str(SAMPLES / "philosophers_fixed.py"), "--seconds", "100"]
    with pexpect.spawn(sys.executable, words, cwd=tmp_path, env={**os.environ, "TERM": "xterm"}) as terminal:
        terminal.expect(r"Exploring.*\d\d runs")
        terminal.sendintr()
        terminal.expect(r"Interrupted, with no failure in [\d,]+ runs")
        terminal.expect(pexpect.EOF)
        assert b"Traceback" not in terminal.before
    assert terminal.exitstatus == 130

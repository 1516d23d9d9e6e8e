"""`stdb` as a command: batch mode, JSON, the line prompt, `run` and `samples`."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pexpect
import pytest
from debugger_kit import SAMPLES, STDB, is_gone, until


def call(*words, **options):
    options.setdefault("input", "")
    return subprocess.run([*STDB, *map(str, words)], capture_output=True, text=True, timeout=60, **options)


def batch(program, *commands, **options):
    done = call("--batch", "--json", *(word for c in commands for word in ("-ex", c)), program, **options)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def test_json_has_the_documented_events():
    commands = "b Account.deposit", "run", "print amount", "info stack", "info heap", "nonsense", "continue"
    code, events = batch(SAMPLES / "bank.py", *commands)
    first = {event["event"]: event for event in reversed(events)}
    stop = {"reason": "breakpoint", "node": 0, "function": "Account.deposit", "file": "bank.py", "line": 20}
    assert stop.items() <= first["stop"].items()
    assert first["value"]["value"] == "5"
    assert first["stack"]["threads"][0]["frames"][0]["function"] == "Account.deposit"
    assert (first["heap"]["node"], first["output"]["text"]) == (0, "after the withdrawal: 70\n")
    assert "nonsense" in first["error"]["message"]
    assert (first["exit"]["code"], code) == (0, 1)


@pytest.mark.parametrize(("sample", "code"), [("fib", 0), ("failure", 1), ("deadlock", 1), ("pause", 0)])
def test_batch_exit_codes(sample, code):
    assert batch(SAMPLES / f"{sample}.py", "run")[0] == code


def test_batch_passes_flags_arguments_input_and_command_files(write):
    path = write("import sys, stackthreads as s\nprint(sys.argv[1:], input(), s.run(s.node_count))\n")
    commands = write("# a comment\nrun\n", "my commands")
    done = call("--batch", "--nodes", "3", "-x", commands, path, "--nodes", "x", input="typed\n")
    assert done.stdout.startswith("['--nodes', 'x'] typed 3\n")


@pytest.mark.parametrize("front", [["--batch"], ["--plain"], ["run"]])
@pytest.mark.parametrize(
    ("source", "words"), [(None, "cannot read"), ("def f(:\n", "program.py:1: SyntaxError")]
)
def test_a_bad_program_gets_a_message(tmp_path, front, source, words):
    if source:
        (tmp_path / "program.py").write_text(source)
    done = call(*front, tmp_path / "program.py")
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("sample", "output"),
    [
        ("bank", "after the withdrawal: 70\nafter the deposit: 75\n"),
        ("fib", "55\n"),
        ("blocking", "hello, world\n"),
        ("remote", "node 1 squares 3\nnode 2 squares 4\n25\n"),
        ("interrupt", "served in the middle of the work\n3\n"),
    ],
)
def test_the_first_samples_run(sample, output):
    done = call("run", SAMPLES / f"{sample}.py")
    assert (done.returncode, done.stdout) == (0, output)


def test_samples_are_listed_and_copied_but_never_over_a_file(tmp_path):
    assert call("samples").stdout.startswith("bank ")
    assert call("samples", "fib", cwd=tmp_path).returncode == 0
    assert (tmp_path / "fib.py").read_bytes() == (SAMPLES / "fib.py").read_bytes()
    assert "File exists" in call("samples", "fib", cwd=tmp_path).stderr


def test_from_a_search_to_the_write_that_caused_it(tmp_path):
    found = call("explore", SAMPLES / "lost_update.py", cwd=tmp_path)
    opening = shlex.split(next(line for line in found.stdout.splitlines() if "--replay" in line))
    commands = "-ex", "run", "-ex", "watch account.balance", "-ex", "reverse-continue"
    done = call("--batch", "--json", *opening[1:3], *commands, opening[-1], cwd=tmp_path)
    stops = [event for event in map(json.loads, done.stdout.splitlines()) if event["event"] == "stop"]
    assert [stop["reason"] for stop in stops] == ["exception", "watch"]
    assert "self.balance = " in stops[1]["source"]
    assert "AssertionError" in call("run", *opening[1:3], opening[-1], cwd=tmp_path).stderr


@pytest.mark.parametrize("address", [[], ["--address", "127.0.0.1"]])
def test_mpi_ranks_start_with_the_users_launcher(address):
    pytest.importorskip("mpi4py")
    flags = "--batch", "--transport", "mpi", "--launcher", "mpiexec -n 2", *address
    done = call(*flags, "-ex", "run", "-ex", "continue", SAMPLES / "pause.py")
    assert "<1.3.0> shout at pause.py" in done.stdout and "HELLO" in done.stdout


def test_without_a_terminal_it_is_the_line_prompt():
    done = call(SAMPLES / "blocking.py", input="step\n\nprint names\n")
    assert "greeter at blocking.py" in done.stdout and "<Channel 0.1>" in done.stdout


@pytest.fixture
def terminal(tmp_path):
    children = []

    def start(program):
        env = {**os.environ, "TERM": "xterm", "XDG_STATE_HOME": str(tmp_path), "PROMPT_TOOLKIT_NO_CPR": "1"}
        child = pexpect.spawn(
            STDB[0], [*STDB[1:], "--plain", str(program)], env=env, encoding="utf-8", timeout=30
        )
        children.append(child)
        return child

    yield start
    for child in children:
        child.close(force=True)


def type_(child, keys, expected):
    child.expect_exact("\x1b[?2004h")  # the editor is ready
    child.send(keys)
    child.expect(expected)


def test_the_prompt_repeats_completes_and_remembers(terminal, tmp_path):
    child = terminal(SAMPLES / "blocking.py")
    type_(child, "step\r", "greeting = future")
    type_(child, "\r", "greeter at blocking.py")
    type_(child, "print nam\t\r", "<Channel 0.1>")
    type_(child, "quit\r", pexpect.EOF)
    child = terminal(SAMPLES / "blocking.py")
    type_(child, "\r", r"\(stdb\)")
    type_(child, "\x1b[A\x1b[A\r", "name 'names' is not defined")
    assert (tmp_path / "stdb" / "history").stat().st_mode & 0o077 == 0


def test_the_prompt_shares_its_terminal_and_takes_ctrl_c(terminal, write):
    child = terminal(write("word = input('say: ')\nprint(word.upper())\nwhile True: pass\n"))
    type_(child, "continue\r", "say: ")
    child.send("hello\r")
    child.expect("HELLO")
    child.sendintr()
    child.expect("Interrupted")
    type_(child, "\x04", pexpect.EOF)


def test_a_killed_front_end_leaves_no_process(write):
    path = write("import os\nprint(os.getpid())\nwhile True: pass\n")
    with subprocess.Popen([*STDB, "--batch", "-ex", "run", path], stdout=subprocess.PIPE) as front:
        pid = int(front.stdout.readline())
        front.send_signal(signal.SIGKILL)
    until(lambda: is_gone(pid))


def test_a_block_in_batch_mode_is_given_by_lines_or_whole(write):
    path = write("n = 1\nprint(n)\n")
    by_lines = "for k in (1, 2):", "    n += k"
    code, events = batch(path, "b 2", "run", *by_lines, "print n", "if n:\n    n *= 10", "c = [", "n]", "p c")
    assert (code, [event["value"] for event in events if event["event"] == "value"]) == (0, ["4", "[40]"])
    code, events = batch(path, "start", "if True:", "    not Python at all", "    continue")
    assert (code, events[-1]["event"]) == (1, "error") and "exit" not in [event["event"] for event in events]


def test_a_block_down_a_pipe_ends_with_an_empty_line_or_the_input():
    done = call(SAMPLES / "fib.py", input="if 1:\n  print('a' * 3)\n\nif 1:\n  print('b' * 3)\n")
    assert "(stdb) ... ... aaa\n" in done.stdout and "bbb\n" in done.stdout


def test_the_prompt_continues_a_block_indents_it_and_drops_it_at_ctrl_c(terminal):
    child = terminal(SAMPLES / "fib.py")
    type_(child, "for k in 6, 7:\r", "")
    type_(child, "\tprint(k * 111)\r", r"\.\.\.")
    type_(child, "\r", r"666\s+777")
    type_(child, "while True:\r", "")
    type_(child, "\x03", "")
    type_(child, "  print 2 ** 20\r", "1048576")


@pytest.mark.parametrize(
    "words", [[], ["a.py"], ["--batch", "a.py"], ["run"], ["explore"], ["samples"], ["dap"]]
)
def test_windows_is_refused_in_one_line_before_anything_that_it_lacks_is_imported(words):
    windows = (
        "import os, sys; sys.modules.update(dict.fromkeys(['fcntl', 'termios', 'resource', 'pty', 'pwd']));"
        "del os.fork; from stackthreads.ui.cli import main; sys.platform = 'win32'; sys.exit(main())"
    )
    done = subprocess.run([sys.executable, "-c", windows, *words], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and "WSL" in done.stderr


def test_batch_fails_when_the_program_exits_with_a_failure(write):
    assert batch(write("raise SystemExit(3)\n"), "run")[0] == 1


def test_an_empty_line_at_the_prompt_repeats_no_assignment(write):
    done = call(write("n = 0\nprint('n is', n)\n"), input="next\nn += 1\n\ncontinue\n")
    assert "n is 1\n" in done.stdout


def test_the_debuggers_words_begin_a_line(write):
    done = call("--batch", "-ex", "run", write("print('half', end='')\n"))
    assert done.stdout == "half\nThe program exited with code 0.\n"

"""Launching, moving and leaving."""

import signal

import pytest
from dap_kit import SHOP, SPINNER, family, living_processes, wait_until

REMOTE = """
import os, sys
from stackthreads import future, node_count, run, touch

async def work(n):
    return n + 1  # work

async def main():
    answer = future(work, 1, on=1)  # send
    print(await touch(answer), node_count(), sys.argv[1:], os.environ.get("FLAVOUR"), os.getcwd())

run(main, nodes=2)
"""


def test_launch_passes_its_settings_on(editor, tmp_path):
    folder = tmp_path / "else where"
    folder.mkdir()
    editor.launch(REMOTE, args=["a b", "-x"], cwd=str(folder), env={"FLAVOUR": "mint"}, nodes=3, seed=4)
    assert editor.finish("configurationDone") == 0
    assert editor.output("stdout") == f"2 3 ['a b', '-x'] mint {folder.resolve()}\n"


def test_a_module_with_a_file_for_input(editor, tmp_path):
    (tmp_path / "echo.py").write_text("import sys\nprint(input(), sys.argv[1:])\nsys.exit(3)\n")
    (tmp_path / "in.txt").write_text("hello\n")
    editor.ask("launch", module="echo", args="one 'two three'", stdin="in.txt")
    assert editor.finish("configurationDone") == 3
    assert editor.output("stdout") == "hello ['one', 'two three']\n"


def test_a_bad_launch_names_the_cause_and_can_be_tried_again(editor, tmp_path):
    (tmp_path / "broken.py").write_text("def (\n")
    (tmp_path / "fine.py").write_text("print(1)\n")
    for arguments, words in [
        ({}, "`program` or `module`"),
        ({"program": "missing.py"}, "missing.py"),
        ({"program": "broken.py"}, "broken.py"),
        ({"program": "fine.py", "nodes": 0}, "`nodes` must be from 1"),
        ({"program": "fine.py", "nodes": True}, "`nodes` must be a whole number"),
        ({"program": "fine.py", "transport": "pigeon"}, "sim, process, mpi"),
        ({"program": "fine.py", "args": [1]}, "each of `args` must be a string"),
        ({"program": "fine.py", "env": {"A": 1}}, "`A` must be a string"),
        ({"program": "fine.py", "cwd": "nowhere"}, "cannot work in nowhere"),
        ({"program": "fine.py", "replay": "none.json"}, "none.json"),
    ]:
        assert words in editor.refusal("launch", **arguments)
    assert "cannot attach" in editor.refusal("attach")
    assert "`launch` comes first" in editor.refusal("next", threadId=1)
    editor.ask("launch", program="fine.py")
    assert editor.finish("configurationDone") == 0


def test_step_follows_the_processor_and_next_the_thread(editor):
    editor.launch(SHOP, stopOnEntry=True)
    assert editor.go("configurationDone")["reason"] == "entry"
    main = editor.thread
    assert editor.at() == "first"
    editor.go("next")
    editor.go("stepIn")
    clerk = editor.thread
    assert clerk != main
    editor.go("next")
    assert editor.at() == "clerk waits"
    editor.go("next")
    assert (editor.thread, editor.at()) == (clerk, "clerk woke")
    editor.go("stepIn")
    assert editor.at() == "double"
    editor.go("stepOut")
    assert editor.frames()[0]["name"] == "clerk"
    assert "42" in editor.output("console")
    assert editor.finish() == 0


def test_a_step_applies_to_the_thread_that_the_editor_names(editor):
    editor.run_to(SHOP, "stock")
    editor.thread = next(id for name, id in editor.threads().items() if "clerk" in name)
    editor.go("next")
    assert editor.at() == "clerk woke"


def test_going_back(editor):
    editor.run_to(SHOP, "ring")
    assert "description" not in editor.go("next")
    assert editor.go("stepBack")["description"].startswith("[in the past]")
    assert editor.at() == "ring"
    editor.mark("loop")
    assert editor.go("reverseContinue")["reason"] == "breakpoint"
    editor.go("reverseContinue")
    assert (editor.at(), editor.type("turn")) == ("loop", "3")


def test_real_nodes_stop_together_and_a_refused_move_leaves_the_editor_stopped(editor):
    editor.run_to(REMOTE, "work", transport="process")
    names = list(editor.threads())
    assert names[0].startswith("<1.") and any(name.startswith("<0.1.0> main") for name in names)
    editor.go("stepBack")
    assert "needs the sim transport" in editor.output("important")
    assert editor.at() == "work"
    assert editor.finish() == 0


def test_a_message_at_an_idle_node_is_a_stop_with_a_thread_to_step(editor):
    editor.run_to(REMOTE, "send")
    for _ in range(2):
        editor.go("stepIn")
    assert "Trace this request?" in editor.output("console")
    assert editor.threads()["node 0, outside every thread"] == editor.thread
    assert editor.frames() == []
    assert "back from the heap" in editor.go("stepIn")["description"]
    assert editor.frames()[0]["name"] == "main"


def test_a_running_program_can_be_listed_marked_and_paused(editor):
    editor.launch(SPINNER)
    editor.ask("configurationDone")
    editor.await_output("stdout", "pid")
    assert [name.split()[1] for name in editor.threads()] == ["main", "idler"]
    assert editor.refusal("stackTrace", threadId=1) == "notStopped"
    assert editor.refusal("evaluate", expression="turns", context="repl") == "notStopped"
    assert "2 threads" in editor.ask("evaluate", expression="info threads", context="repl")["result"]
    (mark,) = editor.mark("spin")
    assert editor.stopped()["hitBreakpointIds"] == [mark["id"]]
    editor.mark()
    editor.send("continue", threadId=1)
    pause = editor.send("pause", threadId=1)
    assert editor.stopped()["reason"] == "pause"
    assert editor.history[-2].get("request_seq") == pause
    editor.ask("pause", threadId=1)
    assert editor.go("next")["reason"] == "step"


def test_the_programs_streams_never_touch_the_protocol(editor):
    editor.launch(
        "import os, subprocess, sys\n"
        "os.write(1, b'Content-Length: 2\\r\\n\\r\\n{}\\xff')\n"
        "subprocess.run(['echo', 'child'])\n"
        "print('é' * 200_000, file=sys.stderr)\n"
        "print('got', input('name? '))\n"
    )
    editor.ask("configurationDone")
    editor.await_output("stdout", "name? ")
    editor.ask("threads")
    editor.ask("evaluate", expression="input Ada", context="repl")
    editor.event("terminated")
    for text in "Content-Length: 2\r\n\r\n{}\ufffd", "child\n", "got Ada\n":
        assert text in editor.output("stdout")
    assert editor.output("stderr") == "é" * 200_000 + "\n"


def test_a_run_without_debugging_never_stops(editor):
    editor.launch("breakpoint()\nprint(1)  # here\n1 / 0\n", noDebug=True, stopOnEntry=True)
    assert not editor.mark("here")[0]["verified"]
    assert editor.finish("configurationDone") == 1
    assert "ZeroDivisionError" in editor.output("stderr")


def test_a_program_killed_while_stopped_is_reported(editor):
    editor.run_to(SPINNER, "spin")
    editor.send("evaluate", expression="os.kill(os.getpid(), 9)", context="repl")
    assert editor.event("exited")["exitCode"] == 128 + signal.SIGKILL
    editor.event("terminated")


@pytest.mark.parametrize("how", ["disconnect", "end of input", "kill", "endless expression"])
def test_no_process_outlives_the_editor(editor, how):
    editor.run_to(SPINNER, "spin", nodes=2, transport="process" if how == "kill" else "sim")
    processes = family(editor.process.pid)
    assert int(editor.output("stdout").split()[1]) in processes
    editor.mark()
    if how == "endless expression":
        editor.send("evaluate", expression="while True: pass", context="repl")
    else:
        editor.ask("continue", threadId=1)
    if how == "kill":
        editor.kill()
    elif how == "end of input":
        editor.process.stdin.close()
    else:
        editor.ask("disconnect")
        editor.event("terminated")
    wait_until(lambda: not processes & living_processes().keys())


def test_a_flood_of_output_can_be_paused(editor):
    editor.launch("import itertools\nfor n in itertools.count():\n    print(n, 'x' * 1000)\n")
    editor.ask("configurationDone")
    for _ in range(3):
        editor.ask("threads")
        editor.ask("pause", threadId=1)
        assert "killed" not in editor.output("console")
        assert editor.stopped()["reason"] == "pause"
        numbers = [int(line.split()[0]) for line in editor.output("stdout").splitlines()]
        assert numbers and numbers == list(range(len(numbers)))
        editor.ask("continue", threadId=1)

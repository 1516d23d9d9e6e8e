"""Interrupts, deaths, input and output, and what is left behind."""

import os
import signal
import threading

import pytest
from debugger_kit import is_gone, play, until

from stackthreads.debugger import CommandError, DebuggerTimeout, ProgramExited
from stackthreads.debugger import records as r


def interrupt_on_output(d):
    def watch():
        until(lambda: d.output)
        d.interrupt()

    threading.Thread(target=watch).start()


@pytest.mark.parametrize("transport", ["sim", "process"])
@pytest.mark.parametrize(
    "loop", ["while going: pass", "while going: time.sleep(0.5)", "any(not going for _ in iter(int, 1))"]
)
def test_an_interrupt_stops_any_loop_and_it_can_go_on(stdb, write, transport, loop):
    d = stdb(
        write(f"""
        import time
        from stackthreads import future, run, touch

        going = True

        def spin():
            print("spinning")
            {loop}
            return "done"

        async def main():
            print(await touch(future(spin, on=1)))

        run(main, nodes=2)
    """),
        transport=transport,
    )
    interrupt_on_output(d)
    assert d.run().reason == "interrupt"
    d.command("node 1")
    assert d.backtrace().frames[0].function == "spin"
    d.command("going = False")
    assert (d.run_to_exit().code, d.output) == (0, "spinning\ndone\n")


def test_an_interrupt_reaches_a_program_that_waits_for_input(stdb, write):
    d = stdb(write("print(input('name: '))"))
    interrupt_on_output(d)
    assert d.run().reason == "interrupt"
    d.send_input("me\n")
    assert (d.run_to_exit().code, d.output) == (0, "name: me\n")


def test_the_time_limit_interrupts_a_run_an_expression_and_a_condition(stdb, write):
    d = stdb(write("def spin():\n    while True: pass\n\nspin()\n"))
    d.start()
    d.timeout = 0.3
    with pytest.raises(DebuggerTimeout, match=r"program\.py:2"):
        d.cont()
    with pytest.raises(DebuggerTimeout):
        d.value("spin()")
    d.break_at(2, "spin()")
    with pytest.raises(DebuggerTimeout):
        d.cont()
    d.timeout = 20
    assert d.value("1 + 1").value == "2"


def test_only_a_second_interrupt_kills_a_program_that_cannot_stop(stdb, write):
    d = stdb(
        write("import itertools, os\nsum(itertools.chain(map(os.write, [1], [b'in']), itertools.repeat(0)))")
    )

    def press_twice():
        until(lambda: d.output)
        d.interrupt()
        until(lambda: "Interrupt again" in d.transcript)
        d.interrupt()

    threading.Thread(target=press_twice).start()
    with pytest.raises(ProgramExited, match="one long call"):
        d.run()


def test_quit_leaves_no_process(stdb, write):
    d = stdb(
        write("""
        import os, subprocess, sys
        child = subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"])
        while True:
            try:
                breakpoint()
            except BaseException:
                pass
    """)
    )
    d.run()
    pids = [int(d.value(name).value) for name in ("os.getpid()", "child.pid")]
    d.command("quit")
    assert all(until(lambda pid=pid: is_gone(pid)) for pid in pids)


@pytest.mark.parametrize(
    ("death", "code", "words"), [("os._exit(3)", 3, "code 3"), ("os.abort()", -6, "SIGABRT")]
)
def test_after_a_death_it_runs_the_edited_source(stdb, write, death, code, words):
    d = stdb(write(f"import os\n{death}\ndef f():\n    return 1\nf()\n"))
    d.break_at("f")
    with pytest.raises(ProgramExited, match=words) as ended:
        d.run()
    assert ended.value.outcome.code == code
    write("def f():\n    return 'new'\nf()\n")
    assert d.run().source == "    return 'new'"


def test_a_program_that_is_killed_while_stopped(stdb, write):
    d = stdb(write("import os\nbreakpoint()\n"))
    d.run()
    os.kill(int(d.value("os.getpid()").value), signal.SIGKILL)
    with pytest.raises(CommandError):
        d.value("1")
    assert [x.code for x in d.records if isinstance(x, r.Exit)] == [-9]
    assert d.run().reason == "breakpoint"


def test_a_node_that_is_killed_while_stopped(stdb, write):
    d = stdb(
        write("""
        import os
        from stackthreads import NodeDown, future, run, touch

        def victim():
            breakpoint()

        async def main():
            try:
                await touch(future(victim, on=1))
            except NodeDown:
                print("lost")

        run(main, nodes=2, transport="process")
    """)
    )
    d.run()
    pid = int(d.value("os.getpid()").value)
    os.kill(pid, signal.SIGKILL)
    until(lambda: is_gone(pid))
    until(lambda: d.command("show non-stop") and "the process of node 1 was killed" in d.output)
    assert (d.run_to_exit().code, d.output.splitlines()[-1]) == (0, "lost")


def test_os_threads_and_subprocesses_work(stdb, write):
    path = write("""
        import concurrent.futures as pools, multiprocessing, os, subprocess

        def square(n):
            return n * n  # @square

        if __name__ == "__main__":
            for method in "fork", "spawn":
                with pools.ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
                    print(pool.submit(square, 2).result())
            with pools.ThreadPoolExecutor() as pool:
                print(pool.submit(square, 3).result())
            subprocess.run(["echo", "child"])
            square(4)
    """)
    script = "break square if n != 3\nrun -> breakpoint square @square\nprint n -> 4\nc -> exit 0"
    d = play(stdb(path), path, script)
    assert sorted(d.output.split()) == ["4", "4", "9", "child"]


def test_arguments_input_and_modules(stdb, write, tmp_path):
    write("import sys\nprint(sys.argv[1:], input())\n", "tool/__main__.py")
    (tmp_path / "in.txt").write_text("filed\n")
    d = stdb("tool", "a b", module=True, cwd=tmp_path)
    assert d.start().file == "tool/__main__.py"
    d.send_input("typed\n")
    d.run_to_exit()
    d.command("run 'c d' e < in.txt")
    assert d.output == "['a b'] typed\n['c d', 'e'] filed\n"


def test_output_names_its_thread(stdb, write):
    d = stdb(
        write(
            """
            import os, stackthreads as s
            s.run(lambda: s.future(print, "é", on=1), nodes=2)
            os.write(2, b"raw")
            """
        )
    )
    d.run_to_exit()
    outputs = {x for x in d.records if isinstance(x, r.Output)}
    assert outputs == {r.Output("stdout", "é\n", "<1.3.0>"), r.Output("stderr", "raw")}


def test_a_flood_keeps_its_order_with_raw_writes(stdb, write):
    d = stdb(
        write("import os\nfor n in range(9000):\n    print(n) if n % 500 else os.write(1, b'%d\\n' % n)")
    )
    d.run_to_exit()
    assert d.output.split() == [str(n) for n in range(9000)]


def test_breakpoints_outlive_a_runaway_recursion(stdb, write):
    path = write("""
        def dive():
            dive()

        def later():
            return 1  # @later

        try:
            dive()
        except RecursionError:
            later()
    """)
    play(stdb(path), path, "break later\nrun -> breakpoint later @later")


def test_ten_thousand_frames_and_fifty_thousand_lines(stdb, write):
    filler = "".join(f"def f{n}():\n    return {n}\n" for n in range(25_000))
    source = (
        "import sys\nsys.setrecursionlimit(11_000)\ndef dive(n):\n    return dive(n - 1) if n else f24999()\n"
    )
    d = stdb(write(f"{source}{filler}dive(10_000)\n"), timeout=100)
    d.break_at("f24999")
    assert d.run().line == 50_004
    assert d.backtrace().total == 10_003
    d.select(frame=5000)
    assert d.value("n").value == "4999"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("# plain", "# coding: latin-1").encode("latin-1"),
    ],
)
def test_source_files_as_people_save_them(stdb, tmp_path, save):
    path = tmp_path / "my prögram.py"
    path.write_bytes(save("# plain\nx = 'é\f'; y = 1\n\ndef größe():\n    return 'ü'\ngröße()\n"))
    d = stdb(path)
    d.break_at("größe")
    stop = d.run()
    assert (stop.line, stop.source) == (5, "    return 'ü'")


REAL = """
    from stackthreads import Channel, future, reply, run, sleep, touch

    async def sink(given):
        inbox = Channel()
        reply(given, inbox)
        await touch(inbox)
        breakpoint()

    async def main():
        given = Channel()
        done = future(sink, given, on=1)
        inbox = await touch(given)
        for n in range({count}):
            reply(inbox, n)
            await sleep(0.01)
        await touch(done, timeout=1)

    run(main, nodes=2, transport="process")
"""


def test_a_stop_halts_every_node_and_fires_no_timeout(stdb, write):
    d = stdb(write(REAL.format(count=1)))
    d.run()
    d.value("__import__('select').select([], [], [], 1.2)")
    assert not any(node.running for node in d.command("info nodes")[0].nodes)
    assert d.run_to_exit().code == 0


def test_in_non_stop_mode_messages_pile_up(stdb, write):
    d = stdb(write(REAL.format(count=10**6)))
    d.command("set non-stop on")
    d.run()
    until(lambda: d.queues(1).message_count > 5)
    assert [node.running for node in d.command("info nodes")[0].nodes] == [True, False]

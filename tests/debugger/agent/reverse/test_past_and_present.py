"""The program waits while a copy shows the past."""

import random
import subprocess
import sys
from contextlib import suppress

import pytest
from debugger_kit import PROGRAMS, SAMPLES, play

from stackthreads.debugger.driver import ProgramExited

SCRIPT = """
    import os, time

    def main():
        log = open("log", "w", buffering=1)
        items = [time.time()]  # @items
        log.write("one\\n")  # @write
        total = 1  # @total
        size = len(open(__file__).read())  # @read
        total += 1  # @more
        log.write(f"{total}\\n")  # @last
        return total  # @return

    main()
"""


@pytest.fixture
def at_last(stdb, write, tmp_path):
    path = write(SCRIPT)
    d = play(stdb(path, cwd=tmp_path), path, "tbreak @last\nrun -> breakpoint main @last")
    return d, lambda script: play(d, path, script)


def test_a_stop_says_whether_it_is_past(at_last):
    d, _ = at_last
    pasts = [d.move(command).past for command in ("rn 2", "next", "next", "next", "rs", "present")]
    assert pasts == [True, True, False, False, True, False]


def test_a_motion_goes_on_through_the_present(at_last):
    _, rows = at_last
    rows("rn 2 -> step main @read\nadvance @return -> step main @return")
    rows("rn 2 -> step main @more\nfinish -> finish <module> 13")


def test_a_call_in_the_past_reaches_nothing_and_is_forgotten(at_last, tmp_path):
    _, rows = at_last
    rows("""
        rn 2                 -> step main @read
        p os.remove("log")   -> error cannot be reached from the past
        p items.clear()      -> None
        next                 -> step main @more
        p len(items)         -> 1""")
    assert (tmp_path / "log").read_text() == "one\n"


def test_a_new_future_keeps_the_programs_files(at_last, tmp_path):
    _, rows = at_last
    rows("rn 2 -> step main @read\ntotal = 10\nnext -> step main @more\nrn -> step main @read\nc -> exit 0")
    assert (tmp_path / "log").read_text() == "one\n11\n"


def test_the_past_cannot_be_changed_across_an_effect(at_last, tmp_path):
    _, rows = at_last
    rows("rn 4 -> step main @write\nitems = 1 -> error FileIO.write at program.py:6\nc -> exit 0")
    assert (tmp_path / "log").read_text() == "one\n2\n"


@pytest.mark.parametrize(("ending", "code"), [("pass", 0), ("raise SystemExit(2)", 2), ("os._exit(3)", 3)])
def test_the_history_outlives_the_program(stdb, write, ending, code):
    path = write(f"import os, time\nx = time.time()  # @x\nprint(x)  # @print\n{ending}  # @end\n")
    d = play(stdb(path), path, f"run -> exit {code}\nrs -> step <module> @end\nrs -> step <module> @print")
    assert d.value("x").value + "\n" == d.output
    play(d, path, f"x = 1 -> error has ended\nc -> exit {code}\nb @x\nrc -> breakpoint <module> @x")


def test_the_history_outlives_a_crash(stdb, write):
    path = write("""
        import ctypes, time
        x = time.time()
        print(x, flush=True)  # @print
        ctypes.string_at(0)  # @crash
    """)
    d = play(stdb(path), path, "run -> exit -11\nrs -> step <module> @crash\nrs -> step <module> @print")
    assert d.value("x").value + "\n" == d.output
    play(d, path, "continue -> exit -11")


def test_a_stop_is_discounted_in_the_past_as_it_was(stdb, write):
    path = write("""
        import asyncio

        async def main():
            loop = asyncio.get_running_loop()
            first = loop.time()  # @first
            await asyncio.sleep(0.01)
            second = loop.time()
            done = True  # @done

        asyncio.run(main())
    """)
    d = play(stdb(path), path, "tbreak @first\nrun -> breakpoint main @first\nnext 3 -> step main @done")
    times = d.value("first, second").value
    play(d, path, "break @first\nrc -> breakpoint main @first\nbreak @done\nc -> breakpoint main @done")
    assert d.value("first, second").value == times


def test_a_checkpoint_beside_an_idle_pool_keeps_the_tasks(stdb, write):
    path = write("""
        import asyncio

        async def main():
            await asyncio.to_thread(int)
            other = asyncio.create_task(asyncio.sleep(9))
            await asyncio.sleep(0.05)
            first = 1  # @first
            await asyncio.sleep(0)
            last = 2  # @last

        asyncio.run(main())
    """)
    script = """
        break @first
        break @last
        run              -> breakpoint main @first
        continue         -> breakpoint main @last
        reverse-continue -> breakpoint main @first
        print len(asyncio.all_tasks()), asyncio.current_task().get_name() -> (2, 'Task-1')"""
    play(stdb(path), path, script)


def test_a_watched_variable_is_that_of_the_latest_call(stdb, write):
    path = write("""
        def order(number):
            price = 10
            price -= number  # @lower
            return price  # @return

        for number in range(3):
            order(number)
    """)
    script = """
        tbreak @return if number == 2
        run              -> breakpoint order @return
        watch price
        reverse-continue -> watch order @lower
        print number     -> 2"""
    play(stdb(path), path, script)


def test_going_back_from_the_failure_of_a_task(stdb, write):
    path = write("""
        import asyncio

        async def main():
            balance = 1
            balance -= 2  # @spoil
            await asyncio.sleep(0)
            try:
                assert balance > 0  # @fail
            finally:
                await asyncio.sleep(0)  # @tidy

        asyncio.run(main())
    """)
    script = """
        run              -> exception main @fail
        reverse-next     -> step main @tidy
        present          -> exception main @fail
        watch balance
        reverse-continue -> watch main @spoil"""
    play(stdb(path), path, script)


def test_a_lost_node_is_part_of_the_history(stdb, write):
    path = write("""
        from stackthreads import NodeDown, future, run, sleep, touch

        async def main():
            result = future(sleep, 5, on=1)
            await sleep(1)  # @sleep
            try:
                await touch(result)  # @touch
            except NodeDown:
                lost = True  # @lost

        run(main, nodes=2)
    """)
    script = """
        break @touch
        break @lost
        run              -> breakpoint main @touch
        stop-node 1
        continue         -> breakpoint main @lost
        tbreak @sleep
        reverse-continue -> breakpoint main @touch
        reverse-continue -> breakpoint main @sleep
        continue         -> breakpoint main @touch
        continue         -> breakpoint main @lost"""
    play(stdb(path), path, script)


@pytest.mark.parametrize("answer", ["ask", "step", "next"])
@pytest.mark.parametrize(
    "path", [PROGRAMS / "distant.py", SAMPLES / "interrupt.py"], ids=["distant", "interrupt"]
)
def test_reverse_step_stops_where_step_did(stdb, path, answer):
    d = stdb(path)
    d.command(f"set on-message {answer}")
    stops = [d.start()]
    with suppress(ProgramExited):
        for _ in range(12):
            stops.append(None)
            stops[-1] = d.step()
    back = [d.move("reverse-step") for _ in stops[1:]]
    assert [(s.reason, s.thread, s.line) for s in back[::-1]] == [
        (s.reason, s.thread, s.line) for s in stops[:-1]
    ]


def test_reverse_follow_among_threads(stdb, write):
    path = write("""
        from stackthreads import Channel, future, reply, run, sleep, touch

        async def hear(channel):
            first = 1  # @begun
            await touch(channel)
            second = 2  # @woken

        async def answer(channel):
            reply(channel, 1)  # @answer
            later = 3

        async def main():
            channel = Channel()
            future(hear, channel)  # @fork
            future(answer, channel, on=1)  # @request
            await sleep(1)
            done = 4  # @done

        run(main, nodes=2)
    """)
    script = """
        tbreak @woken
        run            -> breakpoint hear @woken
        reverse-follow -> step answer @answer on 1
        reverse-follow -> step main @request
        tbreak @begun
        rc             -> breakpoint hear @begun
        reverse-follow -> step main @fork
        tbreak @done
        continue       -> breakpoint main @done
        reverse-follow -> error timer"""
    play(stdb(path), path, script)


def test_reverse_follow_among_tasks(stdb, write):
    path = write("""
        import asyncio

        async def wait(event):
            first = 1  # @begun
            await event.wait()
            try:  # @woken
                await asyncio.sleep(9)
            finally:
                last = 2  # @cancelled

        async def main():
            task = asyncio.create_task(wait(event := asyncio.Event()))  # @create
            await asyncio.sleep(0)
            event.set()  # @set
            await asyncio.sleep(0)
            task.cancel()  # @cancel
            await asyncio.sleep(0)

        asyncio.run(main())
    """)
    script = """
        break @begun
        break @woken
        break @cancelled
        run            -> breakpoint wait @begun
        continue       -> breakpoint wait @woken
        continue       -> breakpoint wait @cancelled
        reverse-follow -> step main @cancel
        rc             -> breakpoint wait @woken
        reverse-follow -> step main @set
        rc             -> breakpoint wait @begun
        reverse-follow -> step main @create"""
    play(stdb(path), path, script)


HEAD = """\
import asyncio, os, random, socket, sqlite3, subprocess, time, uuid

async def main():
    near, far = socket.socketpair()
    db, log, total, noise = sqlite3.connect("db"), open("log", "a"), 1, []
    db.execute("create table t (n)")
"""
TAIL = """\
    near.close()
    log.close()
    print(total, far.recv(9999), db.execute("select * from t").fetchall())

asyncio.run(main())
"""
STATEMENTS = [
    "total = total * 3 % 1009",
    "print(total)",
    "noise.append((time.time(), uuid.uuid4(), random.Random().random()))",
    "print(total, file=log, flush=total % 2)",
    "total += len(open('log').read())",
    "near.sendall(b'%d,' % total)",
    "db.execute('insert into t values (?)', [total]).connection.commit()",
    "os.mkdir(f'folder{len(os.listdir())}')",
    "subprocess.run(f'echo {total} >> children', shell=True)",
    "await asyncio.sleep(0.001)",
    "noise.append(await asyncio.to_thread(os.urandom, 4))",
]


def world(folder):
    texts = {path.name: path.read_text() for path in folder.iterdir() if path.name in ("log", "children")}
    return sorted(path.name for path in folder.iterdir()), texts


@pytest.mark.parametrize("seed", range(4))
def test_moving_back_and_forth_changes_nothing(stdb, write, tmp_path, seed):
    chance = random.Random(seed)
    path = write(HEAD + "".join(f"    {line}\n" for line in chance.choices(STATEMENTS, k=24)) + TAIL)
    free, debugged = tmp_path / "free", tmp_path / "debugged"
    for folder in free, debugged:
        folder.mkdir()
    expected = subprocess.check_output([sys.executable, path], cwd=free, text=True)
    d = play(stdb(path, cwd=debugged), path, "tbreak 7\nrun -> breakpoint main 7")
    line, seen = 7, {}
    for _ in range(20):
        target = chance.randrange(7, 32)
        if chance.random() < 0.5 and target != line:
            d.command(f"tbreak {target}")
            line = d.move("continue" if target > line else "reverse-continue").line
        elif target != line:
            line = d.move(f"next {target - line}" if target > line else f"reverse-next {line - target}").line
        assert line == target
        state = d.value("total, noise").value
        assert seen.setdefault(line, state) == state
    assert d.run_to_exit().code == 0
    assert (d.output, world(debugged)) == (expected, world(free))


def test_reverse_next_does_not_trace_the_call_that_it_passes(stdb, write):
    path = write("""
        def work():
            total = 0
            for number in range(3_000_000):
                total += number

        work()  # @work
        last = 1  # @last
    """)
    play(stdb(path), path, "break @last\nrun -> breakpoint <module> @last\nrn -> step <module> @work")


def test_the_oldest_history_goes_when_the_record_is_full(stdb, write):
    path = write("""
        import time
        with open("/dev/zero", "rb", 0) as zeros:
            for number in range(150):
                size = len(zeros.read(1 << 20))  # @read
                time.sleep(0.003)
        last = 1  # @last
    """)
    d = play(stdb(path), path, "tbreak @last\nrun -> breakpoint <module> @last")
    assert d.move("reverse-continue").reason == "history"
    assert 150 - 128 <= int(d.value("number").value) < 150
    play(d, path, "break @read if number == 149\ncontinue -> breakpoint <module> @read")


def test_the_history_outlives_a_fatal_signal(stdb, write):
    path = write("import os\nx = 1  # @x\nos.kill(os.getpid(), 9)  # @kill\nnever = 2\n")
    play(stdb(path), path, "run -> exit -9\nrs -> step <module> @kill\nrs -> step <module> @x\nc -> exit -9")

import subprocess

import pytest
from debugger_kit import PROGRAMS, SAMPLES, play, until

from stackthreads.debugger import CommandError


def look(d, stop):
    return stop.reason, stop.thread, stop.function, stop.line, d.locals(), d.heap().threads


@pytest.mark.parametrize(
    ("program", "steps"), [("local", 24), ("printer", 16), ("shapes", 30), ("distant", 10)]
)
def test_back_and_forth_shows_the_same_stops(stdb, program, steps):
    d = stdb(PROGRAMS / f"{program}.py")
    forward = [look(d, d.start()), *(look(d, d.step()) for _ in range(steps))]
    backward = [look(d, d.move("reverse-step")) for _ in range(steps)]
    assert backward[::-1] == forward[:-1]
    assert [look(d, d.step()) for _ in range(steps)] == forward[1:]


@pytest.mark.parametrize(
    ("program", "script"),
    [
        (
            "local",
            """
            tbreak @cooked
            run            -> breakpoint cook @cooked
            reverse-next   -> step cook @cooking
            reverse-next   -> started cook @cook
            reverse-next   -> step main @fork_cook
            next           -> step main @reply""",
        ),
        (
            "shapes",
            """
            break @test
            run              -> breakpoint fact @test
            continue 2       -> breakpoint fact @test
            reverse-continue -> breakpoint fact @test
            print n          -> 2
            delete
            reverse-finish   -> step fact @recurse
            print n          -> 3
            reverse-continue -> history <module> 1
            reverse-step     -> error beginning""",
        ),
        ("distant", "tbreak @hear\nrun -> breakpoint echo @hear on 1\nreverse-finish -> step main @request"),
        (
            "distant",
            """
            tbreak @last
            run              -> breakpoint main @last
            catch reply
            reverse-continue -> catch echo @answer on 1
            reverse-continue -> catch main @speak
            goto 3           -> history main @meet
            goto 99          -> error no event 99""",
        ),
    ],
)
def test_reverse_commands(stdb, program, script):
    path = PROGRAMS / f"{program}.py"
    play(stdb(path), path, script)


@pytest.mark.parametrize("shared", ["Box()", "Plain()", "await new(Box, on=1)"])
def test_a_watch_leads_back_to_a_write_from_before_its_frame(stdb, write, shared):
    path = write(f"""
        from stackthreads import Concurrent, future, new, run, touch

        class Plain:
            value = 0

            async def put(self, value):
                self.value = value  # @write

        class Box(Plain, Concurrent):
            pass

        def check(box):
            assert not box  # @check

        async def main():
            shared = {shared}
            for value in 1, 2:
                await touch(future(shared.put, value))
            check(shared)

        run(main, nodes=2)
    """)
    d = play(stdb(path), path, "run -> exception check @check\nwatch box.value")
    stop = d.move("reverse-continue")
    assert (stop.reason, stop.function, stop.old, stop.value) == ("watch", "Plain.put", "1", "2")
    assert d.value("self.value, value").value == "(1, 2)"
    assert d.move("reverse-continue").value == "1"
    assert d.cont().value == "1"


HISTORY = """
    import random, time

    def main():
        chance = random.random()  # @first
        print("once", chance)
        {middle}  # @middle
        total = 1  # @total
        total += 1  # @more
        print(total)  # @last

    main()
"""


def test_random_repeats_and_output_is_not_shown_twice(stdb, write):
    path = write(HISTORY.format(middle="pass"))
    d = play(stdb(path), path, "tbreak @last\nrun -> breakpoint main @last")
    chance = d.value("chance").value
    play(
        d,
        path,
        f"reverse-next 5 -> step main @first\nnext 3 -> step main @total\np chance -> {chance}\nc -> exit 0",
    )
    assert d.output == f"once {chance}\n2\n"


def test_an_assignment_is_part_of_the_history(stdb, write):
    path = write(HISTORY.format(middle="pass"))
    d = play(
        stdb(path),
        path,
        """
        tbreak @more
        run            -> breakpoint main @more
        total = 10
        next           -> step main @last
        reverse-next   -> step main @more
        print total    -> 10
        reverse-next 3 -> step main 5
        continue       -> exit 0""",
    )
    assert d.output.endswith("\n11\n")


def test_an_assignment_in_the_past_abandons_later_ones(stdb, write):
    path = write(HISTORY.format(middle="pass"))
    script = """
        tbreak @last
        run          -> breakpoint main @last
        total = 100
        reverse-next -> step main @more
        total = 7
        next         -> step main @last
        reverse-next -> step main @more
        next         -> step main @last
        print total  -> 8"""
    play(stdb(path), path, script)


def test_a_long_run_keeps_few_checkpoints_and_can_go_back_to_its_beginning(stdb, write):
    path = write("""
        import os
        from stackthreads import future, run

        async def main():
            group = os.getpgrp()
            for n in range(1_000_000):
                future(abs, n)  # @fork

        run(main)
    """)
    d = play(stdb(path), path, "break @fork\nrun -> breakpoint main @fork")
    group, seen, most = d.value("group").value, set(), 0

    def twice_the_limit_were_made():
        nonlocal most
        d.cont()
        table = subprocess.check_output(["ps", "-A", "-o", "pid=,pgid=,stat="], text=True)
        rows = map(str.split, table.splitlines())
        living = {pid for pid, pgid, state in rows if pgid == group and not state.startswith("Z")}
        seen.update(living)
        most = max(most, len(living))
        return len(seen) > 50

    until(twice_the_limit_were_made, seconds=90)
    assert most <= 30  # 24 checkpoints, the program, its reaper, and any that are coming or going
    play(d, path, "condition 1 n == 1\nreverse-continue -> breakpoint main @fork\nprint n -> 1")


def test_a_long_run_steps_back(stdb, write):
    path = write("""
        from stackthreads import future, run, sleep

        async def main():
            for n in range(60_000):
                future(abs, n)  # @fork
            await sleep(1000)
            done = n  # @done

        run(main)
    """)
    script = """
        tbreak @done
        run              -> breakpoint main @done
        reverse-next 3   -> step main @fork
        print n          -> 59999
        break @fork if n == 100
        reverse-continue -> breakpoint main @fork
        print n          -> 100"""
    play(stdb(path, timeout=100), path, script)


def test_a_count_that_runs_into_the_beginning_reports_where_it_got_to(stdb):
    d = stdb(PROGRAMS / "shapes.py")
    d.start()
    d.move("next 2")
    with pytest.raises(CommandError, match="beginning"):
        d.command("reverse-step 9")
    assert d.records[-2].line == 1


def test_what_the_script_did_before_run_does_not_bar_going_back(stdb, write, tmp_path):
    path = write("""
        import pathlib, time, stackthreads

        async def main():
            first = 1  # @first
            second = 2  # @second

        pathlib.Path("log").write_text(str(began := time.time()))
        stackthreads.run(main)
    """)
    script = "break @second\nrun -> breakpoint main @second\nreverse-step -> started main @first"
    play(stdb(path, cwd=tmp_path), path, script)


def test_real_nodes_cannot_go_back(stdb):
    d = stdb(SAMPLES / "bank.py", transport="process")
    d.start()
    with pytest.raises(CommandError, match="needs the sim transport"):
        d.move("reverse-step")

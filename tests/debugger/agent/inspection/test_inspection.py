import pytest
from debugger_kit import PROGRAMS, SAMPLES, play

from stackthreads.debugger import CommandError
from stackthreads.debugger import records as r
from stackthreads.debugger.text import render


def said(d, command):
    return "\n".join(map(render, d.command(command)))


def test_assignment_in_running_outer_and_spilled_frames(stdb, write):
    path = write("""
        from stackthreads import Channel, future, reply, run, touch

        SCALE = 1

        async def waiter(channel, a):
            await touch(channel)
            return a

        def inner(b):
            return (lambda: b)()  # @inner

        async def main():
            channel, c = Channel(), 0
            waiting = future(waiter, channel, 0)
            b = inner(0)
            reply(channel, None)
            print(await touch(waiting), b, c, SCALE)

        run(main)
    """)
    d = play(
        stdb(path),
        path,
        """
        tbreak @inner
        run -> breakpoint inner @inner
        b = 2
        up
        c = 1
        c += 2
        print [c + k for k in range(2)] -> [3, 4]
        print (lambda: c)()             -> 3
        set var SCALE = 4
        fresh = 9
        print fresh -> 9
        thread <0.2.0>
        a = 1
        print a  -> 1
        continue -> exit 0""",
    )
    assert d.output == "1 2 3 4\n"


@pytest.mark.parametrize(
    "text", ["future(len, '')", "reply(orders, 1)", "touch(orders)", "await touch(orders)", "Channel()"]
)
def test_the_runtime_is_refused_at_the_prompt(stdb, text):
    path = PROGRAMS / "local.py"
    play(
        stdb(path),
        path,
        f"tbreak @reply\nrun -> breakpoint main @reply\np {text} -> error schedule\nc -> exit 0",
    )


def test_awkward_values(stdb, write):
    d = stdb(
        write("""
        import collections, dataclasses

        class Slow:
            def __repr__(self):
                while True:
                    pass

        class Raising:
            def __repr__(self):
                raise SystemExit

        class Sly:
            def __init__(self):
                self.plain = 1
            @property
            def trap(self):
                print("ran")
            def __getattr__(self, name):
                print("ran")

        @dataclasses.dataclass
        class Box:
            items: list

        def main():
            cyclic = [1]
            cyclic.append(cyclic)
            slow, raising, sly, box = Slow(), Raising(), Sly(), Box(list(range(10**6)))
            giant, escape, counter = 10**10000, "\\x1b[2J" * 10**6, collections.Counter("aab")
            breakpoint()

        main()
    """)
    )
    d.run()
    shown = d.locals()
    assert shown["cyclic"] == "[1, [...]]"
    assert "too slow" in shown["slow"] and "raised SystemExit" in shown["raising"]
    assert (shown["sly"], shown["counter"]) == ("<Sly plain=1>", "Counter({'a': 2, 'b': 1})")
    assert shown["box"].startswith("Box(items=[0, 1,") and "1,000,000" in shown["box"]
    assert max(map(len, shown.values())) < 300
    (items,) = d.children(d.value("box"))
    assert [(x.expression, x.value) for x in d.children(items, 999_999)] == [
        ("(box).items[999999]", "999999")
    ]
    assert [child.name for child in d.children(d.value("sly"))] == ["plain"]
    assert d.output == ""


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_backtrace_goes_on_across_nodes(stdb, transport):
    d = stdb(PROGRAMS / "distant.py", transport=transport)
    d.break_at("echo")
    d.run()
    origins = [(o.child, o.creator, o.place.function) for o in d.backtrace().origins]
    assert origins == [("<1.3.0>", "<0.1.0>", "main"), ("<0.1.0>", None, "<module>")]


def test_info_threads_groups_and_keeps_the_current_one(stdb, write):
    d = stdb(
        write("""
        from stackthreads import Channel, future, run, sleep, touch

        async def waiter(n):
            await touch(Channel())

        async def sleeper():
            await sleep(1)

        async def main():
            for n in range(1000):
                future(waiter, n)
            future(sleeper)
            breakpoint()

        run(main)
    """)
    )
    d.run()
    d.select("<0.500.0>")
    threads = d.threads()
    assert [(group.count, len(group.threads)) for group in threads.groups] == [(1, 1), (1000, 4), (1, 1)]
    assert (threads.total, threads.hidden, threads.groups[1].threads[-1].pid) == (1002, 996, "<0.500.0>")
    assert d.heap().hidden + len(d.heap().threads) == 1001
    assert [x.value for x in d.command("thread apply 0.2.0 0.9.0 print n") if isinstance(x, r.Value)] == [
        "0",
        "7",
    ]
    assert d.value("n").value == "498"


def test_queues_objects_and_nodes(stdb):
    d = stdb(PROGRAMS / "branch.py")
    d.catch("queue")
    d.run()
    (account,) = d.queues(1).objects
    assert (account.holder.method, [call.method for call in account.queue]) == ("withdraw", ["deposit"])
    assert "balance=100" in said(d, "info objects")
    assert said(d, "info nodes").count("creation 1") == 2
    assert said(d, "info args") == "self = <Account 1.1 balance=100>\namount = 5"
    d.command("node 0")
    assert [thread.frames[0].function for thread in d.heap().threads] == ["main"]
    with pytest.raises(CommandError, match="no node 7"):
        d.command("node 7")


def test_display_list_and_frames(stdb):
    path = PROGRAMS / "shapes.py"
    d = play(stdb(path), path, "break @test if n == 1\ndisplay n * 10\nrun -> breakpoint fact @test")
    assert d.records[-1] == r.Display(1, "n * 10", "10")
    assert "*>  25      if n < 2:" in said(d, "list")
    assert d.command("list")[0].first == 30
    play(
        d,
        path,
        "up 2\nprint n -> 3\ndown\nprint n -> 2\nframe 9 -> error no frame 9\nframe 4\nup -> error outermost",
    )


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_a_deadlock_stops_with_its_cycle(stdb, transport):
    d = stdb(SAMPLES / "deadlock.py", transport=transport)
    stop = d.run()
    assert (stop.reason, stop.function) == ("deadlock", "main")
    assert [(wait.thread.pid, wait.in_cycle) for wait in stop.why.waits] == [
        ("<0.1.0>", False),
        ("<0.2.0>", True),
        ("<0.3.0>", True),
        ("<0.2.0>", True),
    ]
    assert d.run_to_exit().code == 1


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_why_crosses_nodes_and_tells_of_channels(stdb, write, transport):
    d = stdb(
        write("""
        from stackthreads import Channel, future, reply, run, touch

        async def hog(lock, held):
            await touch(lock)
            reply(held, None)
            await touch(Channel())

        async def main():
            lock, held = Channel(), Channel()
            reply(lock, "token")
            future(hog, lock, held, on=1)
            await touch(held)
            await touch(lock)

        run(main, nodes=2)
    """),
        transport=transport,
    )
    d.run()
    first, second = d.why().waits
    taken, replied = "taken from by <1.3.0> at program.py:4", "replied to by <0.1.0> at program.py:10"
    assert first.details == (f"channel 0.1: last {taken}; last {replied}",)
    assert (second.thread.pid, second.details) == (
        "<1.3.0>",
        ("channel 1.1: never taken from; never replied to",),
    )


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_an_untouched_failure_stops_at_the_raising_frame(stdb, transport):
    d = stdb(SAMPLES / "failure.py", transport=transport)
    stop = d.run()
    assert (stop.reason, stop.function, stop.node) == ("exception", "mean", 1)
    assert d.locals() == {"numbers": "[]", "total": "0"}
    assert d.backtrace().origins[0].creator == "<0.1.0>"
    assert d.run_to_exit().code == 1
    assert "ZeroDivisionError" in d.output and "scheduler" not in d.output


@pytest.mark.parametrize(
    "call",
    ["fail(7)", "await touch(future(fail, 7))", "await touch(future(fail, 7, on=1))", "spawn(fail, 7)"],
)
def test_an_uncaught_exception_stops_once(stdb, write, call):
    path = write(f"""
        from stackthreads import future, run, spawn, touch

        def fail(secret):
            raise ValueError("no")  # @raise

        async def main():
            {call}

        run(main, nodes=2)
    """)
    where = " on 1" if "on=1" in call else ""
    play(stdb(path), path, f"run -> exception fail @raise{where}\nprint secret -> 7\ncontinue -> exit 1")


def test_an_exception_outside_run(stdb, write):
    path = write("def fail(secret):\n    {}[secret]  # @raise\n\nfail(3)\n")
    play(stdb(path), path, "run -> exception fail @raise\nprint secret -> 3\nup\nnext -> exit 1")


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_pids_and_lost_nodes(stdb, write, transport):
    d = stdb(
        write("""
        from stackthreads import future, receive, run, spawn, this_node, touch

        async def main():
            pid = spawn(receive, on=1, monitor=True)
            await touch(future(int, on=1))
            breakpoint()
            print((await receive()).reason)
            breakpoint()
            print(await touch(future(this_node, on=1)))

        run(main, nodes=2)
    """),
        transport=transport,
    )
    d.run()
    (info,) = d.command("info pid 1.3.0")
    assert (info.number, info.creation, info.state, info.bytes[:4]) == (3, 1, "alive, blocked", "8358")
    d.command("stop-node 1")
    d.cont()
    assert "lost" in said(d, "info nodes")
    d.command("restart-node 1")
    assert d.command("info pid pid")[0].state.startswith("stale")
    assert d.value("pid").value == "<1.3.0> (stale)"
    with pytest.raises(CommandError, match="node 0"):
        d.command("stop-node 0")
    d.run_to_exit()
    assert d.output == "node lost\n1\n"

"""Stepping, catchpoints, watchpoints and the timeline in unchanged asyncio programs."""

import sys
import textwrap

import pytest
from debugger_kit import marks, play

eager = pytest.mark.skipif(sys.version_info < (3, 12), reason="eager tasks came with Python 3.12")

QUEUE = """
    import asyncio

    async def worker(queue):
        item = await queue.get()  # @get
        return item + 1  # @got

    async def main():
        queue = asyncio.Queue()  # @first
        task = asyncio.create_task(worker(queue), name="adder")  # @create
        await asyncio.sleep(0)  # @sleep
        queue.put_nowait(41)  # @put
        answer = await task  # @join
        print(answer)  # @print

    asyncio.run(main())  # @run
    print("done")  # @after
"""


@pytest.fixture
def session(stdb, write):
    def session(source, script):
        path = write(source)
        return play(stdb(path), path, script)

    return session


def test_step_follows_the_loop_from_task_to_task_and_out_to_the_script(session):
    debugger = session(
        QUEUE,
        """
        start      -> started main @first
        step 2     -> step main @sleep
        step       -> started worker @get
        info stack -> worker
        info heap  -> main
        step       -> resumed main @sleep
        step 2     -> step main @join
        step       -> resumed worker @get
        step       -> step worker @got
        step       -> resumed main @join
        step       -> step main @print
        step       -> step <module> @after
        """,
    )
    assert debugger.output == "42\n"


@pytest.mark.parametrize(
    "script",
    [
        "tbreak @create \n run -> breakpoint main @create \n follow -> started worker @get",
        "tbreak @put \n run -> breakpoint main @put \n follow -> resumed worker @get",
        "tbreak @join \n run -> breakpoint main @join \n next -> step main @print",
        "tbreak @put \n run -> breakpoint main @put \n thread adder \n next -> step worker @got",
        "tbreak @got \n run -> breakpoint worker @got \n next -> resumed main @join",
        "tbreak @get \n run -> breakpoint worker @get \n finish -> finish worker @got",
        "break @got thread 0.1 \n run -> exit 0",
        "catch future \n run -> catch main @create \n p child -> '<0.2.0>'",
        "catch touch \n run -> catch worker @get \n p ready -> False \n c -> catch main @join",
        "catch reply \n run -> catch main @put \n p value -> 41 \n c -> exit 0",
        "catch block thread 0.2 \n run -> catch worker @get \n p wait is queue -> True",
        "catch resume thread 0.2 \n run -> catch worker @get \n p cause -> 'reply'",
    ],
)
def test_a_task_at_a_queue(session, script):
    session(QUEUE, script)


def test_the_timeline_tells_who_started_and_woke_each_task(session):
    debugger = session(QUEUE, "break @print \n run -> breakpoint main @print")
    assert [(each.kind, each.thread, each.other) for each in debugger.events()] == [
        ("start", "<0.1.0>", None),
        ("block", "<0.1.0>", None),
        ("start", "<0.2.0>", "<0.1.0>"),
        ("block", "<0.2.0>", None),
        ("resume", "<0.1.0>", None),
        ("block", "<0.1.0>", None),
        ("resume", "<0.2.0>", "<0.1.0>"),
        ("end", "<0.2.0>", None),
        ("resume", "<0.1.0>", "<0.2.0>"),
    ]


@eager
@pytest.mark.parametrize("kind", ["Task", "tasks._PyTask"])
def test_an_eager_task_is_stepped_like_a_future(session, kind):
    session(
        f"""
        import asyncio

        async def child(waits):
            if waits:  # @test
                await asyncio.sleep(0)  # @sleep

        async def main():
            asyncio.get_running_loop().set_task_factory(asyncio.create_eager_task_factory(asyncio.{kind}))
            asyncio.create_task(child(False))  # @one
            task = asyncio.create_task(child(True))  # @two
            await task  # @join

        asyncio.run(main())
        """,
        """
        tbreak @one
        run        -> breakpoint main @one
        step       -> started child @test
        info stack -> child main
        step       -> ended main @one
        step       -> step main @two
        step 2     -> step child @sleep
        step       -> blocked main @two
        info heap  -> child
        next       -> step main @join
        """,
    )


def test_callbacks_and_protocols_are_stepped_outside_every_task(session):
    debugger = session(
        """
        import asyncio, socket

        class Reader(asyncio.Protocol):
            def data_received(self, data):
                self.done.set_result(data)  # @received

        def tick():
            print("tick")  # @tick

        async def main():
            loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
            _, reader = await loop.create_connection(Reader, sock=ours)
            reader.done = loop.create_future()
            loop.call_soon(tick)
            await asyncio.sleep(0)  # @sleep
            theirs.send(b"hi")
            await reader.done  # @wait

        asyncio.run(main())
        """,
        """
        tbreak @sleep
        run        -> breakpoint main @sleep
        step       -> step tick @tick
        info stack -> nothing
        next       -> resumed main @sleep
        tcatch message
        continue   -> catch
        print kind -> 'io'
        step       -> step Reader.data_received @received
        """,
    )
    assert [frame.function for frame in debugger.backtrace().frames] == ["Reader.data_received"]
    assert debugger.follow().reason == "resumed"


def test_a_busy_lock_is_a_queued_call_and_follow_goes_to_its_next_holder(session):
    session(
        """
        import asyncio

        async def second(lock):
            async with lock:  # @wait
                pass

        async def main():
            lock = asyncio.Lock()
            await lock.acquire()
            task = asyncio.create_task(second(lock))
            await asyncio.sleep(0)
            lock.release()  # @release
            await task

        asyncio.run(main())
        """,
        """
        catch queue
        run          -> catch second @wait
        print holder -> '<0.1.0>'
        tbreak @release
        continue     -> breakpoint main @release
        follow       -> resumed second @wait
        """,
    )


@pytest.mark.parametrize("wait", ["await answer", "await asyncio.wait_for(answer, 9)"])
@pytest.mark.parametrize("wake", ["answer.set_result(1)", "task.cancel()"])
def test_follow_goes_to_the_task_that_a_result_or_a_cancellation_wakes(session, wait, wake):
    session(
        f"""
        import asyncio

        async def waiter(answer):
            {wait}  # @wait

        async def main():
            answer = asyncio.Future()
            task = asyncio.create_task(waiter(answer))
            await asyncio.sleep(0)
            {wake}  # @wake
            await asyncio.wait([task])

        asyncio.run(main())
        """,
        "tbreak @wake \n run -> breakpoint main @wake \n follow -> resumed waiter @wait",
    )


def test_what_a_timer_does_is_not_laid_to_the_line_beneath_the_loop(session):
    debugger = session(
        """
        import asyncio

        async def main():
            try:
                async with asyncio.timeout(0.001):
                    await asyncio.Future()
            except TimeoutError:
                print("late")  # @late

        asyncio.run(main())
        """,
        "tbreak @late \n run -> breakpoint main @late",
    )
    cancels = [each.text for each in debugger.events() if each.kind == "cancel"]
    assert cancels == ["<0.1.0> in main was told to cancel by a timeout"]
    assert debugger.why().waits[0].details == ()


def test_a_watchpoint_names_the_task_that_wrote(session):
    debugger = session(
        """
        import asyncio
        state = {"n": 0}

        async def spoiler():
            state["n"] = 7  # @write

        async def main():
            await asyncio.gather(asyncio.sleep(0), asyncio.create_task(spoiler(), name="culprit"))

        asyncio.run(main())
        """,
        'start -> started main 8 \n watch state["n"]',
    )
    stop = debugger.cont()
    assert (stop.reason, stop.by, stop.old, stop.value) == ("watch", "<0.2.0>", "0", "7")
    assert "culprit at program.py:5" in stop.text


def test_follow_crosses_between_a_loop_and_os_threads(session):
    session(
        """
        import asyncio

        async def inside():
            return 1  # @inside

        def outside(loop):
            future = asyncio.run_coroutine_threadsafe(inside(), loop)  # @outside
            return future.result()

        async def main():
            await asyncio.to_thread(outside, asyncio.get_running_loop())  # @job
            print("back")  # @back

        asyncio.run(main())
        """,
        """
        start  -> started main @job
        follow -> started outside @outside on 1
        follow -> started inside @inside
        start  -> started main @job
        next   -> step main @back
        """,
    )


def test_loops_in_turn_and_in_several_os_threads_number_their_tasks_by_node(stdb, write):
    path = write(
        """
        import asyncio, threading

        async def work(n):
            return n  # @work

        with asyncio.Runner() as runner:
            runner.run(work(1))
            runner.run(work(2))
        loop = asyncio.new_event_loop()
        task = loop.create_task(work(3))
        thread = threading.Thread(target=loop.run_until_complete, args=[task])
        thread.start()
        thread.join()
        loop.close()
        """
    )
    debugger = stdb(path)
    debugger.break_at(marks(path)["work"])
    stops = debugger.run(), debugger.cont(), debugger.cont()
    assert [stop.thread for stop in stops] == ["<0.1.0>", "<0.2.0>", "<1.1.0>"]
    assert debugger.run_to_exit().code == 0


@pytest.mark.parametrize("kind", ["asyncio.Task", "asyncio.tasks._PyTask", "Own"])
def test_a_task_factory_of_the_programs_own(session, kind):
    factory = f"asyncio.get_running_loop().set_task_factory(lambda loop, c, **k: {kind}(c, loop=loop, **k)); "
    source = QUEUE.replace("queue = ", factory + "queue = ") + "    class Own(asyncio.Task): pass\n"
    lines = source.splitlines()
    session(
        "\n".join([*lines[:2], lines[-1], *lines[2:-1]]),
        "tbreak @put \n run -> breakpoint main @put \n info heap -> worker \n follow -> resumed worker @get",
    )


def test_uvloop_is_debugged_on_the_standard_loop_and_stdb_says_so_once(session):
    pytest.importorskip("uvloop")
    source = QUEUE.replace("import asyncio", "import asyncio, uvloop")
    debugger = session(
        source.replace("asyncio.run(main())", "uvloop.run(main()); uvloop.run(main())"),
        "start -> started main @first \n step 3 -> started worker @get \n continue -> exit 0",
    )
    assert debugger.transcript.count("asks for uvloop") == 1 and debugger.output == "42\n42\ndone\n"


def test_the_code_under_from_asyncio_is_a_task_of_a_node_after_ours(session):
    debugger = session(
        """
        import asyncio
        from stackthreads import from_asyncio, run

        async def fetch():
            await asyncio.sleep(0)  # @fetch
            return 5  # @fetched

        async def main():
            value = await from_asyncio(fetch)  # @call
            print(value)  # @print

        run(main, nodes=2)
        """,
        """
        start  -> started main @call
        step   -> started fetch @fetch on 2
        start  -> started main @call
        follow -> started fetch @fetch on 2
        next   -> step fetch @fetched on 2
        """,
    )
    assert [wait.thread.pid for wait in debugger.why("<0.1.0>").waits] == ["<0.1.0>", "<2.1.0>"]
    assert (debugger.next().thread, debugger.next().line) == ("<0.1.0>", 10)


@pytest.mark.parametrize(
    "guarded",
    [
        "async with asyncio.timeout(0.2): await work()",
        "await asyncio.wait_for(work(), 0.2)",
        "assert (await asyncio.wait([asyncio.create_task(work())], timeout=0.2))[0]",
    ],
)
def test_time_spent_stopped_fires_no_timeout(session, guarded):
    session(
        f"""
        import asyncio, time

        async def work():
            await asyncio.sleep(0)  # @stop
            await asyncio.sleep(0.001)

        async def main():
            {guarded}

        asyncio.run(main())
        """,
        "break @stop \n run -> breakpoint work @stop \n print time.sleep(0.25) -> None \n continue -> exit 0",
    )


def test_a_task_that_holds_the_loop_is_pointed_out_but_not_for_a_stop(session):
    debugger = session(
        """
        import asyncio, time

        async def hog():
            time.sleep(0.3)

        async def main():
            await asyncio.create_task(hog())  # @start
            print("end")  # @end

        asyncio.run(main())
        """,
        "start -> started main @start \n print time.sleep(0.5) -> None \n next -> step main @end",
    )
    slow = {
        each.thread: float(each.text.split("for ")[1][:4])
        for each in debugger.events()
        if each.kind == "slow"
    }
    assert slow["<0.2.0>"] >= 0.3 and slow.get("<0.1.0>", 0) < 0.5


def test_the_debugger_keeps_no_task_lock_or_error_alive(stdb, write):
    program = """
        import asyncio, gc, weakref

        class Failure(Exception): pass

        async def child(lock, ending):
            async with lock:
                await asyncio.sleep(0)
            if ending: raise Failure

        async def main():
            lock = asyncio.Lock()
            tasks = [asyncio.create_task(child(lock, n)) for n in range(2)]
            results = await asyncio.gather(*tasks, return_exceptions=True)
            return [weakref.ref(each) for each in (lock, *tasks, results[1])]

        refs = asyncio.run(main())
        gc.collect()
        print([each() for each in refs])
    """
    debugger = stdb(write(textwrap.dedent(program)))
    debugger.command("run")
    assert debugger.output == "[None, None, None, None]\n"

"""Breakpoints, steps, catchpoints and watchpoints in OS threads."""

import pytest
from debugger_kit import until

COUNTING = """
    counts = {"a": 0, "b": 0}
    def count(key):
        while True:
            counts[key] += 1  # @count
            counts[key] += 1  # @again
    def worker():
        while min(counts.values()) < 100:
            time.sleep(0.001)
        mine = 7
        print(mine)  # @first
        print(mine)  # @second
        before = counts["a"]
        while counts["a"] == before: pass  # @spin
        print(mine)  # @third
    start(count, "a", name="a"), start(count, "b", name="b")
    start(worker).join()
    Event().wait(60)
"""


def test_the_others_halt_at_a_stop_and_run_during_a_step(session):
    d = session(COUNTING, "break @first\nrun -> breakpoint worker @first on 3\nprint mine -> 7")
    d.value("time.sleep(0.05)")
    assert d.value("(dict(counts), time.sleep(0.05))[0] == counts").value == "True"
    d.play("""
        step -> step worker @second on 3
        advance @third -> step worker @third on 3
    """)


def test_a_halted_thread_can_be_selected_and_stepped(session):
    d = session(COUNTING, "break @first\nrun -> breakpoint worker @first on 3")
    d.value("time.sleep(0.05)")
    d.command("thread 1.0")
    before = int(d.value("counts[key]").value)
    stops = [d.step() for _ in range(6)]
    assert {(stop.thread, stop.name) for stop in stops} == {("<1.0.0>", "a")}
    assert int(d.value("counts[key]").value) == before + 4


def test_a_blocked_thread_can_be_selected_and_stepped(session):
    session(
        """
        items = queue.Queue()
        def consumer():
            item = items.get()  # @get
            print(item)  # @got
        thread = start(consumer)
        await_go()
        items.put(5)  # @put
        thread.join()
        """,
        """
        catch block node 1
        run -> catch consumer @get on 1
        delete
        print (go := True) -> True
        tbreak @put
        continue -> breakpoint <module> @put
        thread consumer
        next -> step consumer @got on 1
        print item -> 5
        """,
    )


def test_a_step_over_a_busy_lock_lets_its_holder_run(session):
    session(
        """
        lock, held = Lock(), Event()
        def holder():
            with lock:
                held.set()
                await_go()
        start(holder), held.wait()
        with lock:  # @with
            pass  # @inside
        """,
        """
        break @with
        run -> breakpoint <module> @with
        print (go := True) -> True
        step -> step <module> @inside
        """,
    )


def test_each_thread_at_one_breakpoint_has_its_stop(session):
    d = session("""
        both = Barrier(8)
        def work(number):
            both.wait()
            print(number)  # @hit
        for thread in [start(work, number) for number in range(8)]:
            thread.join()
    """).play("break @hit")
    seen = [(move().node, d.value("number").value) for move in [d.run] + 7 * [d.cont]]
    assert sorted(seen) == [(number + 1, str(number)) for number in range(8)]
    assert d.run_to_exit().code == 0


@pytest.mark.parametrize("ending", ["delete", "disable 1", None])
def test_no_thread_stops_at_a_breakpoint_that_has_gone(session, ending):
    d = session("""
        both = Barrier(8)
        def work():
            both.wait()
            return 1  # @hit
        for thread in [start(work) for _ in range(8)]:
            thread.join()
    """).play("break @hit" if ending else "tbreak @hit")
    assert d.run().reason == "breakpoint"
    d.value("time.sleep(0.05)")
    d.play(f"{ending or ''}\ncontinue -> exit 0")


@pytest.mark.parametrize("which", ["thread <2.0.0>", "thread 2.0", "thread second", "node 2"])
def test_a_filter_picks_one_thread(session, which):
    session(
        """
        def work(number):
            return number  # @hit
        for number, name in enumerate(["first", "second", "third"]):
            start(work, number, name=name).join()
        """,
        f"break @hit {which}\nrun -> breakpoint work @hit on 2\nprint number -> 1\ncontinue -> exit 0",
    )


def test_a_thread_goes_by_its_latest_name(session):
    d = session(
        """
        def work():
            threading.current_thread().name = "renamed"
            return 1  # @hit
        start(work).join()
        """,
        "break @hit thread renamed",
    )
    assert d.run().name == "renamed"


def test_finish_and_the_end_of_a_thread(session):
    d = session(
        """
        def double(number):
            return 2 * number  # @double
        def work():
            double(4)  # @call
            return None  # @last
        start(work).join()
        print("done")  # @after
        """,
        "break @double\nrun -> breakpoint double @double on 1",
    )
    assert [origin.creator for origin in d.backtrace().origins] == ["<0.0.0>"]
    stop = d.finish()
    assert (stop.function, stop.value, stop.node) == ("work", "8", 1)
    d.play("next -> step work @last on 1\nnext -> step <module> @after")


@pytest.mark.parametrize(
    "line",
    [
        "Thread(target=work).start()",
        "Worker().start()",
        "Timer(0.01, work).start()",
        "pool.submit(work)",
        "_thread.start_new_thread(work, ())",
    ],
)
def test_follow_enters_what_a_line_starts(session, line):
    session(
        f"""
        done, pool = Event(), futures.ThreadPoolExecutor(1)
        def work(self=None):
            done.set()  # @work
        class Worker(Thread):
            run = work
        {line}  # @line
        done.wait()
        """,
        "break @line\nrun -> breakpoint <module> @line\nfollow -> started work @work on 1",
    )


WAKES = {
    "put": ("queue.Queue()", "it.get()", "it.put(1)"),
    "simple put": ("queue.SimpleQueue()", "it.get()", "it.put(1)"),
    "get": ("queue.Queue(1); it.put(0)", "it.put(1)", "it.get()"),
    "set": ("Event()", "it.wait()", "it.set()"),
    "notify": ("Condition()", "it.acquire(); it.wait()", "(it.acquire(), it.notify(), it.release())"),
    "release": ("Lock(); it.acquire()", "it.acquire()", "it.release()"),
    "reentrant": ("RLock(); it.acquire()", "it.acquire()", "it.release()"),
    "semaphore": ("Semaphore(0)", "it.acquire()", "it.release()"),
    "barrier": ("Barrier(2)", "it.wait()", "it.wait()"),
    "set_result": ("futures.Future()", "it.result()", "it.set_result(1)"),
}


def waking(session, kind):
    made, wait, wake = WAKES[kind]
    return session(
        f"""
        it = {made}
        def waiter():
            {wait}  # @wait
            return None  # @woken
        thread = start(waiter)
        await_go()
        {wake}  # @wake
        thread.join()  # @join
        """,
        """
        catch block node 1
        run -> catch waiter @wait on 1
        delete
        print (go := True) -> True
        tbreak @wake
        continue -> breakpoint <module> @wake
        """,
    )


@pytest.mark.parametrize("kind", WAKES)
def test_follow_goes_to_the_thread_that_a_line_wakes(session, kind):
    d = waking(session, kind).play("follow -> resumed waiter @wait on 1\nnext -> step waiter @woken on 1")
    resumed = [event for event in d.events() if event.kind == "resume" and event.node == 1]
    assert resumed[0].other == "<0.0.0>"


@pytest.mark.parametrize("command", ["step", "next"])
def test_a_step_does_not(session, command):
    waking(session, "put").play(f"{command} -> step <module> @join")


def test_follow_at_the_end_of_a_with_block(session):
    session(
        """
        lock = RLock()
        def waiter():
            with lock:  # @wait
                pass
        with lock:
            thread = start(waiter)
            await_go()
            with lock:
                inner = 1  # @inner
            outer = 2  # @outer
        thread.join()
        """,
        """
        catch queue
        run -> catch waiter @wait on 1
        print holder -> '<0.0.0>'
        delete
        print (go := True) -> True
        tbreak @inner
        continue -> breakpoint <module> @inner
        follow -> step <module> @outer
        follow -> resumed waiter @wait on 1
        """,
    )


def test_catchpoints(session):
    session(
        """
        items = queue.Queue()
        def consumer(tag):
            items.get()  # @get
            try:
                int("x")  # @throw
            except ValueError:
                pass
        thread = Thread(target=consumer, args=("t",))
        thread.start()  # @start
        await_go()
        items.put(5)  # @put
        thread.join()
        """,
        """
        catch future
        catch touch node 1
        catch block node 1
        catch reply
        catch resume node 1
        catch throw ValueError
        run -> catch <module> @start
        print child, args -> ('<1.0.0>', ('t',))
        continue -> catch consumer @get on 1
        print ready, source is items -> (False, True)
        continue -> catch consumer @get on 1
        print wait is items and (go := True) -> True
        continue -> catch <module> @put
        print value -> 5
        continue -> catch consumer @get on 1
        print cause -> 'reply'
        continue -> catch consumer @throw on 1
        continue -> exit 0
        """,
    )


@pytest.mark.parametrize(
    ("watched", "change"),
    [
        ("total", "total += time.sleep(0.002) or 1"),
        ("len(items)", "items.append(time.sleep(0.002))"),
        ("table['n']", "table['n'] += time.sleep(0.002) or 1"),
    ],
)
def test_a_watchpoint_names_the_writer_among_busy_threads(session, watched, change):
    d = session(
        f"""
        total, items, table = 0, [], {{"n": 0}}
        sys.setswitchinterval(1e-5)
        def busy():
            while True:
                mine = 1
                time.sleep(0)
        def writer():
            global total
            for _ in range(10):
                {change}
        start(busy), start(busy)  # @begin
        start(writer).join()
        """,
        f"tbreak @begin\nrun -> breakpoint <module> @begin\nwatch {watched}",
    )
    stops = [d.cont() for _ in range(10)]
    assert [(stop.by, stop.value) for stop in stops] == [("<3.0.0>", str(n)) for n in range(1, 11)]


def test_the_timeline_tells_of_a_thread_and_a_job(session):
    d = session(
        """
        def work():
            return 1
        start(work).join()
        with futures.ThreadPoolExecutor(1) as pool:
            pool.submit(work).result()
        print()  # @end
        """,
        "break @end\nrun -> breakpoint <module> @end",
    )
    told = [(event.node, event.kind, event.other) for event in d.events() if event.node]
    assert told == [
        (1, "start", "<0.0.0>"),
        (1, "end", None),
        (2, "start", "<0.0.0>"),
        (2, "end", None),
        (2, "end", None),
    ]


def test_five_hundred_threads(session):
    d = session(
        """
        gate, all_here = Event(), Barrier(501)
        def work():
            all_here.wait()
            gate.wait()
        threads = [start(work) for _ in range(500)]
        all_here.wait()
        gate.set()  # @set
        for thread in threads:
            thread.join()
        """,
        "break @set\nrun -> breakpoint <module> @set",
    )
    assert until(lambda: d.threads().total == 501)
    d.play("continue -> exit 0")

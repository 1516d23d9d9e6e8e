"""Failures, signals, forks and the other runtimes, beside OS threads."""

import threading

import pytest
from debugger_kit import until

from stackthreads.debugger import CommandError
from stackthreads.debugger import records as r

FAILING = """
    def fail(number):
        mine = number + 1
        raise ValueError(mine)  # @raise
    pool = futures.ThreadPoolExecutor(1)
"""


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("start(fail, 1).join()", 0),
        ("Timer(0, fail, [1]).start()", 0),
        ("_thread.start_new_thread(fail, (1,)); await_go()", 0),
        ("pool.submit(fail, 1).result()", 1),
        ("list(pool.map(fail, [1, 1]))", 1),
        ("pool.submit(fail, 1)", 0),
        ("for _ in range(3): pool.submit(fail, 1)", 0),
        ("kept = [pool.submit(fail, 1) for _ in range(3)]; pool.shutdown(); kept[1].result()", 1),
        ("kept = pool.submit(fail, 1); pool.shutdown()", 0),
    ],
)
def test_a_failure_stops_once_at_the_frame_that_raised_it(session, line, code):
    session(
        f"{FAILING}    {line}\n",
        f"""
        run -> exception fail @raise on 1
        print mine -> 2
        print (go := True) -> True
        continue -> exit {code}
        """,
    )


@pytest.mark.parametrize(
    "line",
    [
        "pool.submit(fail, 1).exception()",
        "try: pool.submit(fail, 1).result()\n    except ValueError: pass",
        "try: list(pool.map(fail, [1, 2, 3]))\n    except ValueError: pass",
        "pool.submit(fail, 1).add_done_callback(lambda future: future.exception())",
        "start(sys.exit).join()",
    ],
)
def test_an_error_that_the_program_looks_at_is_no_failure(session, line):
    session(f"{FAILING}    {line}\n", "run -> exit 0")


STOPPED = """
    class Slow:
        def __repr__(self):
            while True: pass
    lock, calls = Lock(), []
    signal.signal(signal.SIGUSR1, lambda *_: calls.append(1))
    def work():
        slow = Slow()
        return calls  # @stop
    with lock:
        start(work).join()
    print(calls)  # @print
"""


@pytest.fixture
def stopped(session):
    return session(STOPPED, "break @stop\nrun -> breakpoint work @stop on 1")


def test_a_slow_repr_is_cut_short(stopped):
    assert "Slow" in stopped.locals()["slow"]
    stopped.play("step -> step <module> @print\ncontinue -> exit 0")


@pytest.mark.parametrize("endless", ["repr(slow)", "Event().wait()", "queue.SimpleQueue().get()"])
def test_an_endless_expression_can_be_interrupted(stopped, endless):
    timer = threading.Timer(0.2, stopped.interrupt)
    timer.start()
    with pytest.raises(CommandError, match="interrupted"):
        stopped.value(endless)
    stopped.play("print calls -> []\ncontinue -> exit 0")


def test_an_expression_does_not_wait_for_a_halted_holder(stopped):
    stopped.play("print lock.acquire() -> error a lock that the stopped program holds")


def test_a_signal_handler_waits_for_the_end_of_a_stop(stopped):
    stopped.play("""
        print os.kill(os.getpid(), signal.SIGUSR1), time.sleep(0.1), calls -> (None, None, [])
        continue -> exit 0
    """)
    assert stopped.output == "[1]\n"


@pytest.mark.parametrize(
    ("work", "function"), [("while True: turning = True", "work"), ("time.sleep(60)", "<module>")]
)
def test_an_interrupt_stops_a_program_whose_main_thread_is_blocked(session, work, function):
    d = session(
        f"""
        def work():
            await_go()
            print("ready", flush=True)
            {work}
        start(work).join()  # @join
        """,
        "tcatch block\nrun -> catch <module> @join\nprint (go := True) -> True",
    )
    threading.Thread(target=lambda: until(lambda: d.output) and d.interrupt()).start()
    stop = d.cont()
    assert stop.reason == "interrupt" and stop.function in (function, "work")
    assert d.why("0.0").waits[0].thread.waiting == "the end of <1.0.0> work"


@pytest.mark.parametrize("make", ["Lock", "RLock"])
def test_a_handler_that_raises_leaves_no_lock_held(session, make):
    d = session(f"""
        def expire(*_):
            raise TimeoutError
        signal.signal(signal.SIGALRM, expire)
        for turn in range(300):
            lock = {make}()
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-4)
                while True:
                    with lock:
                        pass
            except TimeoutError:
                assert "unlocked" in repr(lock), turn
    """)
    assert d.run_to_exit().code == 0


def test_daemon_threads_at_a_breakpoint_do_not_hold_up_the_exit(session):
    session(
        """
        def spin():
            while True:
                mine = 1  # @spin
        for _ in range(4):
            start(spin)
        start(Event().wait)
        """,
        "break @spin if False\nrun -> exit 0",
    )


def test_a_forked_child_runs_free_beside_threads(session):
    d = session(
        """
        lock = Lock()
        def spin():
            while True:
                with lock:
                    mine = 1  # @spin
        def in_child():
            return 1  # @child
        start(spin), start(spin)
        for _ in range(20):
            if (child := os.fork()) == 0:
                start(in_child).join()
                os._exit(7)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        """,
        "break @spin if False\nbreak @child\nrun -> exit 0",
    )
    assert len(notes(d, "runs free")) == 1


def test_a_fork_waits_for_an_import_that_is_traced(session):
    session(
        """
        import _imp
        held = Event()
        def importer():
            _imp.acquire_lock()
            held.set()
            time.sleep(0.1)
            (lambda: None)()  # @late
            _imp.release_lock()
        thread = start(importer)
        held.wait()
        if os.fork() == 0:
            os._exit(0)
        os.wait(), thread.join()
        """,
        "break @late\nrun -> breakpoint importer @late on 1\ncontinue -> exit 0",
    )


def notes(debugger, words):
    return [each.text for each in debugger.records if isinstance(each, r.Note) and words in each.text]


@pytest.mark.parametrize(
    "line",
    [
        "subprocess.run([sys.executable, '-c', ''])",
        "(child := multiprocessing.get_context('fork').Process(target=int)).start(); child.join()",
        "(child := multiprocessing.get_context('spawn').Process(target=int)).start(); child.join()",
    ],
)
def test_a_child_is_said_to_run_free_once_and_only_with_a_breakpoint(session, line):
    d = session(f"""
        import multiprocessing, subprocess
        if __name__ == "__main__":
            for _ in range(2):
                {line}
    """).play("run -> exit 0")
    assert not notes(d, "runs free")
    d.play("break await_go\nrun -> exit 0")
    assert len(notes(d, "runs free")) == 1 and "program.py:" in notes(d, "runs free")[0]


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_os_threads_are_numbered_after_the_nodes_of_run(session, transport):
    d = session(
        """
        from stackthreads import future, run, touch
        def helper(number):
            return number  # @helper
        def on_node(number):
            start(helper, number).join()
            return number  # @node
        async def main():
            await touch(future(on_node, 0))
            await touch(future(on_node, 1, on=1))
        if __name__ == "__main__":
            run(main, nodes=2)
        """,
        "break @helper\nbreak @node",
        transport=transport,
    )
    stops = [(move(), d.value("number").value) for move in [d.run] + 3 * [d.cont]]
    assert [(stop.function, number) for stop, number in stops] == [
        (function, number) for number in "01" for function in ("helper", "on_node")
    ]
    first, zero, second, one = (stop.node for stop, _ in stops)
    assert (zero, one) == (0, 1) and 2 <= first != second >= 2
    assert d.run_to_exit().code == 0 and not notes(d, "runs free")


def test_run_in_an_os_thread(session):
    d = session(
        """
        from stackthreads import future, run, touch
        def child():
            return 5  # @child
        async def main():
            value = await touch(future(child, on=1))
            print(value)  # @print
        def host():
            import traceback
            first = threading.main_thread().ident
            while "in join" not in "".join(traceback.format_stack(sys._current_frames()[first])):
                time.sleep(0.001)
            run(main, nodes=2)
            return None  # @after
        start(host).join()
        print("end")  # @end
        """,
        """
        break @child
        run -> breakpoint child @child on 1
        tbreak @print
        continue -> breakpoint main @print
        print value -> 5
        """,
    )
    until(lambda: "the end of" in d.said("info threads"))
    d.play("tbreak @after\ntbreak @end")
    assert d.cont().function == "host"
    d.play("continue -> breakpoint <module> @end\ncontinue -> exit 0")


def test_going_back_beside_an_os_thread_is_refused(session):
    d = session(
        """
        ticks = []
        def tick():
            while True:
                ticks.append(time.sleep(0.001))
        start(tick)
        time.sleep(0.05)
        seen = len(ticks)
        print(seen)  # @stop
        """,
        "break @stop\nrun -> breakpoint <module> @stop",
    )
    seen = d.value("seen").value
    with pytest.raises(CommandError, match="cannot go back"):
        d.move("reverse-next")
    d.play(f"print seen -> {seen}\ncontinue -> exit 0")

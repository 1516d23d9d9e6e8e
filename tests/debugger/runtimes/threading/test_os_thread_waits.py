"""`why` and `deadlock` for OS threads."""

import sys
from textwrap import dedent

import pytest
from debugger_kit import marks, until

from stackthreads.debugger import Debugger

WAITS = {
    "lock": ("Lock(); it.acquire()", "it.acquire()", "lock `it`", "is held by <0.0.0> since program.py:"),
    "reentrant": ("RLock(); it.acquire()", "it.acquire()", "lock `it`", "held by <0.0.0> since program.py:"),
    "semaphore": ("Semaphore(); it.acquire()", "it.acquire()", "semaphore `it`", "held by <0.0.0> since"),
    "condition": ("Condition()", "with it: it.wait()", "condition `it`", "never notified"),
    "event": (
        "Event(); it.set(); it.clear()",
        "it.wait()",
        "event `it`",
        "last set by <0.0.0> at program.py",
    ),
    "barrier": ("Barrier(3)", "it.wait()", "barrier `it`", "1 of 3 have come"),
    "item": ("queue.Queue()", "it.get()", "an item of queue `it`", "never put to"),
    "room": ("queue.Queue(1); it.put(0)", "it.put(1)", "room in queue `it`", "last put to by <0.0.0>"),
    "work": ("queue.Queue(); it.put(0)", "it.join()", "the end of the work in queue `it`", "never taken"),
    "simple": ("queue.SimpleQueue()", "it.get()", "an item of queue `it`", "never put to"),
    "future": ("futures.Future()", "it.result()", "future `it`", ""),
    "several": ("[futures.Future(), futures.Future()]", "futures.wait(it)", "2 futures", ""),
    "completed": ("[futures.Future(), futures.Future()]", "next(futures.as_completed(it))", "2 futures", ""),
    "field": ("type('Bank', (), {})(); it.done = Event()", "it.done.wait()", "event `it.done`", ""),
}


@pytest.mark.parametrize("kind", WAITS)
def test_why_explains_a_wait_that_nothing_can_end(session, kind):
    made, wait, text, detail = WAITS[kind]
    d = session(f"""
        it = {made}
        def waiter():
            {wait}  # @wait
        start(waiter).join()
    """)
    stop = d.run()
    assert (stop.reason, stop.thread) == ("deadlock", "<0.0.0>")
    main, waiter, *_ = d.why().waits
    assert main.thread.waiting == "the end of <1.0.0> waiter"
    assert (waiter.thread.waiting, waiter.thread.frames[0].line) == (text, marks(d.path)["wait"])
    assert detail in " ".join(waiter.details)


@pytest.mark.parametrize(
    "wait",
    [
        "Event().wait(90)",
        "queue.Queue().get(timeout=90)",
        "queue.SimpleQueue().get(timeout=90)",
        "lock.acquire(timeout=90)",
        "Semaphore(0).acquire(timeout=90)",
        "futures.Future().result(90)",
        "threading.main_thread().join(90)",
    ],
)
def test_why_names_the_timeout(session, wait):
    d = session(
        f"""
        lock = Lock()
        lock.acquire()
        start(lambda: {wait}, name="waiter").join()
        """,
        "catch block node 1",
    )
    d.run()
    assert "with a timeout of 90 s" in d.why().waits[0].details


def test_why_goes_through_a_full_pool(session):
    d = session("""
        gate = Event()
        def stuck():
            gate.wait()
        def late():
            pass
        pool = futures.ThreadPoolExecutor(2, thread_name_prefix="db")
        pool.submit(stuck), pool.submit(stuck)
        pool.submit(late).result()
    """)
    assert d.run().reason == "deadlock"
    main, *workers = d.why().waits
    assert main.thread.waiting == "the job late" and "waits for a free OS thread" in main.details[0]
    assert [(w.thread.name, w.thread.waiting) for w in workers] == [
        (f"db_{n}", "event `gate`") for n in (0, 1)
    ]
    assert d.queues(0).jobs == ("late",)


def test_why_explains_the_wait_at_the_exit(session):
    d = session("""
        items = queue.Queue()
        class Consumer(Thread):
            def run(self):
                items.get()
            def join(self):
                items.put(None)
        Consumer(name="forgotten").start()
        start(Event().wait, name="daemon")
    """)
    assert d.run().reason == "deadlock"
    assert [wait.thread.waiting for wait in d.why("0.0").waits] == [
        "the end of <1.0.0> forgotten",
        "an item of queue `items`",
    ]


def test_why_says_that_a_holder_has_ended(session):
    d = session("""
        lock = Lock()
        start(lambda: lock.acquire(), name="careless").join()
        lock.acquire()
    """)
    assert d.run().reason == "deadlock"
    assert "held by <1.0.0> careless" in (detail := d.why().waits[0].details[0]) and "has ended" in detail


@pytest.mark.parametrize("imports", ["import threading as module", "import _thread as module"])
def test_one_thread_on_its_own_lock(write, imports):
    make = "Lock" if "threading" in imports else "allocate_lock"
    with Debugger(write(f"{imports}\nlock = module.{make}()\nlock.acquire()\nlock.acquire()\n")) as d:
        for stop in d.run(), d.cont():
            assert (stop.reason, stop.line) == ("deadlock", 4)
        d.value("lock.release()")
        assert d.run_to_exit().code == 0


def test_an_idle_native_thread_hides_no_deadlock(session):
    d = session("""
        import ctypes
        libc, mutex, handle = ctypes.CDLL(None), ctypes.create_string_buffer(128), ctypes.c_void_p()
        libc.pthread_mutex_init(mutex, None), libc.pthread_mutex_lock(mutex)
        assert libc.pthread_create(ctypes.byref(handle), None, libc.pthread_mutex_lock, mutex) == 0
        Event().wait()
    """)
    assert d.run().reason == "deadlock"


CYCLES = {
    "with": ("Lock", "with mine:\n    both.wait()\n    with theirs: pass"),
    "reentrant": ("RLock", "mine.acquire(); both.wait(); theirs.acquire()"),
    "acquire": ("Lock", "mine.acquire(); both.wait(); theirs.acquire(); mine.release()"),
    "semaphore": ("Semaphore", "with mine:\n    both.wait()\n    with theirs: pass"),
    "condition": ("Condition", "with mine:\n    both.wait()\n    with theirs: pass"),
    "join": ("list", "mine.append(threading.current_thread()); both.wait(); theirs[0].join()"),
}


@pytest.mark.parametrize("kind", CYCLES)
def test_a_cycle_stops_the_program_once_while_others_run(session, kind):
    make, body = CYCLES[kind]
    body = body.replace("\n", "\n" + 12 * " ")
    d = session(f"""
        a, b, both = {make}(), {make}(), Barrier(2)
        def work(mine, theirs):
            {body}
        start(work, a, b, name="left"), start(work, b, a, name="right")
        await_go()
        time.sleep(0.5)
    """)
    stop = d.run()
    assert stop.reason == "deadlock" and "wait for each other" in stop.text
    assert {wait.thread.name for wait in d.why().waits if wait.in_cycle} == {"left", "right"}
    d.play("print (go := True) -> True\ncontinue -> exit 0")


@pytest.mark.parametrize(
    "body",
    [
        "with lock:\n                with lock: pass",
        "pool.submit(lambda: pool.submit(int).result()).result()",
    ],
)
def test_a_thread_that_waits_for_itself_while_others_run(session, body):
    d = session(f"""
        lock, pool = Lock(), futures.ThreadPoolExecutor(1)
        def work():
            {body}
        start(work)
        await_go()
    """)
    assert "waits for itself" in d.run().text


def test_a_notified_thread_that_cannot_get_its_lock_back(session):
    d = session("""
        ready = Condition()
        def waiter():
            with ready:
                ready.notify()
                ready.wait()
        with ready:
            thread = start(waiter)
            ready.wait()
            ready.notify()
            thread.join()
    """)
    assert "wait for each other" in d.run().text


LATE = """
    def later(action):
        time.sleep(0.5)
        action()
"""
NO_DEADLOCKS = {
    "signal by a lock": """
        lock = Lock(); lock.acquire(); start(later, lock.release); lock.acquire(); lock.release()
    """,
    "a third gives the signal": """
        lock = Lock(); lock.acquire(); Timer(0.5, lock.release).start(); start(lambda: lock.acquire()).join()
    """,
    "signal by a semaphore": """
        slots = Semaphore(); slots.acquire(); start(later, slots.release); start(slots.acquire).join()
    """,
    "a timeout": """
        a, b, both = Lock(), Lock(), Barrier(2)
        def other():
            with b:
                both.wait()
                with a: pass
        with a:
            start(other), both.wait(), b.acquire(timeout=0.5)
    """,
    "a handler": """
        done = Event(); signal.signal(signal.SIGALRM, lambda *_: done.set())
        signal.setitimer(signal.ITIMER_REAL, 0.5); done.wait()
    """,
    "an idle pool": "pool = futures.ThreadPoolExecutor(2); pool.submit(int).result(); time.sleep(0.5)",
    "a read": """
        r, w = os.pipe(); Timer(0.5, os.write, (w, b"x")).start(); start(os.read, r, 1).join()
    """,
    "a raw thread": "done = Event(); _thread.start_new_thread(later, (done.set,)); done.wait()",
    "a native thread": """
        import ctypes
        libc, done, handle = ctypes.CDLL(None), Event(), ctypes.c_void_p()
        callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: done.set())
        if sys.platform == "linux":  # the C library calls back from an OS thread of its own
            event = (ctypes.c_void_p * 8)(0, 2 << 32, ctypes.cast(callback, ctypes.c_void_p))
            timers = ctypes.CDLL("librt.so.1")
            assert timers.timer_create(1, event, ctypes.byref(handle)) == 0
            timers.timer_settime(handle, 0, (ctypes.c_long * 4)(0, 0, 0, 500_000_000), None)
            done.wait()
    """,
    "processes": """
        import multiprocessing
        context = multiprocessing.get_context("fork")
        with context.Pool(1) as pool:
            pool.apply(time.sleep, (0.4,))
        with futures.ProcessPoolExecutor(1, context) as pool:
            pool.submit(time.sleep, 0.4).result()
    """,
    "joining main": """
        Thread(target=lambda: (threading.main_thread().join(), time.sleep(0.3))).start(); later(int)
    """,
}


@pytest.mark.parametrize("kind", NO_DEADLOCKS)
def test_a_wait_that_will_end_is_no_deadlock(session, kind):
    session(dedent(LATE) + dedent(NO_DEADLOCKS[kind]), "run -> exit 0")


def test_a_stop_fires_no_timeout(session):
    d = session(
        """
        lock, event, items, simple, ready = Lock(), Event(), queue.Queue(), queue.SimpleQueue(), Condition()
        slots, future, barrier = Semaphore(0), futures.Future(), Barrier(2)
        lock.acquire()
        sleeper = start(event.wait)
        def until_set():
            with ready:
                return ready.wait_for(event.is_set, 1)
        waits = [
            lambda: lock.acquire(timeout=1), lambda: event.wait(1), lambda: items.get(timeout=1),
            lambda: simple.get(timeout=1), lambda: slots.acquire(timeout=1), lambda: future.result(1),
            lambda: futures.wait([future], 1).done, lambda: next(futures.as_completed([future], 1)),
            lambda: barrier.wait(1) + 1, lambda: sleeper.join(1) or not sleeper.is_alive(), until_set,
        ]
        timer = Timer(1, print, ["too soon"])
        with futures.ThreadPoolExecutor(len(waits)) as pool:
            timer.start()
            results = [pool.submit(wait) for wait in waits]
            time.sleep(0.05)
            timer.cancel()  # @stop
            lock.release(), event.set(), items.put(1), simple.put(1), slots.release(), future.set_result(1)
            barrier.wait()
            with ready:
                ready.notify()
        print([number for number, result in enumerate(results) if not result.result()])
        """,
        "break @stop\nrun -> breakpoint <module> @stop",
    )
    d.value("time.sleep(1.2)")
    assert d.run_to_exit().code == 0 and d.output == "[]\n"


SYSTEM_WAITS = {
    "sleep": ("", "time.sleep(1000)", "a timer"),
    "receive": ("it = socket.create_connection(ADDRESS)", "it.recv(1)", "the socket to 127.0.0.1:"),
    "timed": ("it = socket.create_connection(ADDRESS, 1000)", "it.recv(1)", "the socket to 127.0.0.1:"),
    "accept": ("", "server.accept()", "connections to 127.0.0.1:"),
    "select": ("it, _ = os.pipe()", "select.select([it], [], [])", "input or output"),
    "child": ("it = subprocess.Popen(['sleep', '1000'])", "it.wait()", "a child process"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
@pytest.mark.parametrize("kind", SYSTEM_WAITS)
def test_an_os_thread_in_a_system_call_is_shown_to_wait(session, kind):
    made, wait, text = SYSTEM_WAITS[kind]
    d = session(f"""
        import select, socket, subprocess
        server = socket.create_server(("127.0.0.1", 0))
        ADDRESS = server.getsockname()
        {made}
        socket.setdefaulttimeout(1000)
        def waiter():
            {wait}
        start(waiter)
        while True:
            time.sleep(0.001)  # @look
    """)
    d.break_at(marks(d.path)["look"])
    d.run()
    until(lambda: d.cont() and d.why("waiter").waits[0].thread.waiting)
    assert d.why("waiter").waits[0].thread.waiting.startswith(text)
    assert d.why("0.0").waits[0].thread.state == "running"
    assert d.value("os.get_blocking(server.fileno())").value == "True"


GUARD = """
    import contextlib
    lock = Lock()
    @contextlib.contextmanager
    def guard():
        with lock:
            yield
"""


def test_a_lock_that_a_context_manager_holds_can_close_a_cycle(session):
    d = session(f"""{GUARD}
    start(await_go)
    with guard(), guard():
        pass
    """)
    assert d.run().text == "Deadlock: <0.0.0> waits for itself."


def test_a_context_manager_that_a_pool_enters_and_leaves_closes_no_cycle(session):
    d = session(f"""{GUARD}
    first, second, pool = guard(), guard(), futures.ThreadPoolExecutor(1)
    pool.submit(first.__enter__).result()
    waiting = pool.submit(second.__enter__)
    futures.wait([waiting], timeout=0.5)
    first.__exit__(None, None, None)
    waiting.result()
    """)
    assert d.run_to_exit().code == 0

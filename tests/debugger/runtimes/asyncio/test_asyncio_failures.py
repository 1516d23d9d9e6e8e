"""Deadlocks and failures of asyncio programs: each stops where it should, and a sound program never does."""

import threading

import pytest
from debugger_kit import marks, until

from stackthreads.debugger import records as r

CYCLE = """
    import asyncio

    async def cross(first, second):
        async with first:
            await asyncio.sleep(0)
            {take}

    async def heartbeat():
        for _ in range({beats}):
            await asyncio.sleep(0.005)

    async def main():
        a, b = {lock}, {lock}
        beat = asyncio.create_task(heartbeat())
        {wait}

    asyncio.run(main())
"""
PARTS = {
    "take": "await second.acquire()",
    "beats": 10**6,
    "lock": "asyncio.Lock()",
    "wait": "await asyncio.gather(cross(a, b), cross(b, a))",
}


@pytest.fixture
def outcome(stdb, write):
    def outcome(source):
        debugger = stdb(write(source))
        return debugger, debugger.command("run")[-1]

    return outcome


@pytest.mark.parametrize("change", [{}, {"lock": "asyncio.Semaphore()"}, {"beats": 0}])
def test_a_cycle_of_locks_stops_the_program_though_others_run(outcome, change):
    debugger, stop = outcome(CYCLE.format(**PARTS | change))
    assert stop.reason == "deadlock"
    assert {wait.thread.pid for wait in stop.why.waits if wait.in_cycle} == {"<0.3.0>", "<0.4.0>"}
    assert len({wait.thread.waiting for wait in stop.why.waits}) == 2


def test_a_cycle_stops_the_program_once(outcome):
    wait = "tasks = asyncio.gather(cross(a, b), cross(b, a)); await beat; tasks.cancel()"
    debugger, stop = outcome(CYCLE.format(**PARTS | {"beats": 60, "wait": wait}))
    assert stop.reason == "deadlock" and debugger.command("continue")[-1] == r.Exit(
        0, "The program exited with code 0."
    )


@pytest.mark.parametrize(
    "change",
    [
        {"take": "await asyncio.wait_for(second.acquire(), 0.3)"},
        {"take": "async with asyncio.timeout(0.3): await second.acquire()"},
        {"wait": "await asyncio.wait_for(asyncio.gather(cross(a, b), cross(b, a)), 0.3)"},
    ],
)
def test_a_cycle_with_a_timeout_is_no_deadlock(outcome, change):
    _, stop = outcome(CYCLE.format(**PARTS | change))
    assert (stop.reason, stop.value) == ("exception", "TimeoutError")


@pytest.mark.parametrize(
    "body",
    [
        "await asyncio.Event().wait()",
        "await asyncio.Queue().get()",
        "lock = asyncio.Lock(); await lock.acquire(); await lock.acquire()",
        "await asyncio.to_thread(int); await asyncio.Future()",
        "await asyncio.to_thread(threading.Event().wait)",
        "asyncio.run_coroutine_threadsafe(asyncio.sleep(0), asyncio.get_running_loop()).result()",
    ],
)
def test_a_program_that_nothing_can_wake_stops_in_main(outcome, body):
    _, stop = outcome(f"import asyncio, threading\nasync def main():\n    {body}\nasyncio.run(main())")
    assert (stop.reason, stop.thread, stop.function, stop.line) == ("deadlock", "<0.1.0>", "main", 3)


@pytest.mark.parametrize(
    "waker",
    [
        "loop.call_later(0.4, done.set)",
        "threading.Timer(0.4, loop.call_soon_threadsafe, [done.set]).start()",
        "loop.add_signal_handler(signal.SIGALRM, done.set); signal.setitimer(0, 0.4)",
        "child = subprocess.Popen(['sleep', '0.4'], stdout=-1); loop.add_reader(child.stdout, done.set)",
    ],
)
def test_a_loop_that_something_can_wake_is_left_alone(outcome, waker):
    _, end = outcome(
        f"""
        import asyncio, signal, subprocess, threading

        async def main():
            loop, done = asyncio.get_running_loop(), asyncio.Event()
            {waker}
            await done.wait()

        asyncio.run(main())
        """
    )
    assert isinstance(end, r.Exit) and end.code == 0


@pytest.mark.parametrize(
    "start",
    [
        "await asyncio.create_task(fail(3))",
        "await asyncio.gather(fail(3), asyncio.sleep(9))",
        "async with asyncio.TaskGroup() as group: group.create_task(fail(3))",
        "asyncio.create_task(fail(3)); await asyncio.sleep(0.01)",
        "global kept; kept = asyncio.create_task(fail(3)); await asyncio.sleep(0.01)",
        "kept = asyncio.create_task(fail(3)); await asyncio.Future()",
    ],
)
def test_a_failure_stops_at_the_frame_that_raised_it(outcome, start):
    debugger, stop = outcome(
        f"""
        import asyncio

        async def fail(key):
            await asyncio.sleep(0)
            raise KeyError(key)

        async def main():
            {start}

        asyncio.run(main())
        """
    )
    assert (stop.reason, stop.thread, stop.function, stop.line) == ("exception", "<0.2.0>", "fail", 5)
    assert debugger.locals() == {"key": "3"} and debugger.backtrace().origins[0].place.line == 8


def test_a_failure_in_a_callback_stops_and_one_that_is_handled_does_not(outcome):
    debugger, stop = outcome(
        """
        import asyncio

        async def fail(): raise KeyError

        def callback(): raise ValueError

        async def main():
            await asyncio.gather(fail(), return_exceptions=True)
            asyncio.get_running_loop().call_soon(callback)
            await asyncio.sleep(0)

        asyncio.run(main())
        """
    )
    assert (stop.reason, stop.function, stop.value) == ("exception", "callback", "ValueError")
    assert debugger.run_to_exit().code == 0 and "Exception in callback" in debugger.transcript


def test_an_interrupt_of_an_idle_loop_shows_its_tasks(stdb, write):
    path = write(
        """
        import asyncio

        async def main():
            print("asleep", flush=True)
            await asyncio.sleep(1000)  # @sleep

        asyncio.run(main())
        """
    )
    debugger = stdb(path)
    interrupter = threading.Thread(target=lambda: until(lambda: debugger.output) and debugger.interrupt())
    interrupter.start()
    stop = debugger.run()
    interrupter.join()
    assert (stop.reason, stop.thread, stop.line) == ("interrupt", "<0.1.0>", marks(path)["sleep"])
    assert debugger.threads().total == 1

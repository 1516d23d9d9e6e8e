"""What both tracers promise their target. Each program asserts for itself."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

BEGINNING = """
import _thread, sys, threading
from tracer_kit import Probe
probe = Probe()
heard = probe.heard
"""


@pytest.fixture
def check(write):
    def check(source):
        path = write(BEGINNING + textwrap.dedent(source) + "\nprint('done')\n").resolve()
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
        ran = subprocess.run([sys.executable, path], env=env, capture_output=True, text=True, timeout=20)
        assert not ran.stderr and ran.stdout == "done\n", ran.stderr

    return check


AIMS = pytest.mark.parametrize("aim", ["'here'", "everywhere=True"])


@AIMS
def test_every_os_thread_is_traced_however_and_whenever_it_began(check, aim):
    check(f"""
        def work(ready=None):
            if ready:
                ready.set(); go.wait()
            done.release()  # @here
        go, ready, done = threading.Event(), threading.Event(), threading.Semaphore(0)
        who = set()
        probe.act = lambda frame, name: who.add(threading.get_ident())
        early = threading.Thread(target=work, args=[ready]); early.start(); ready.wait()
        aimer = threading.Thread(target=lambda: probe.aim({aim})); aimer.start(); aimer.join()
        go.set(); early.join()
        threading.Thread(target=work).start()
        _thread.start_new_thread(work, ())
        work()
        for _ in range(4): done.acquire()
        assert heard == ["here"] * 4 and early.ident in who, heard
    """)


def test_a_stopped_os_thread_can_halt_a_busy_one(check):
    check("""
        def spin():
            ready.set()
            while "spin" not in heard:
                turn = 1  # @spin
        def stop():
            return 1  # @stop
        def act(frame, name):
            if name == "stop":
                probe.aim(everywhere=True); probe.tracer.rest(); busy.join(); probe.aim("stop")
        probe.act, ready = act, threading.Event()
        probe.aim("stop")
        busy = threading.Thread(target=spin); busy.start(); ready.wait()
        stop(); stop()
        assert heard == ["stop", "spin", "stop"], heard
    """)


def test_no_pass_is_lost_while_a_crowd_aims(check):
    check("""
        sys.setswitchinterval(1e-5)
        def work():
            for n in range(100):
                other = 1  # @other
                passing(n)
        def passing(n):
            return n  # @here
        def act(frame, name):
            if name == "here":
                with lock: probe.aim("here", everywhere=len(heard) % 3 == 0)
        probe.act, lock = act, threading.Lock()
        probe.aim("here")
        crowd = [threading.Thread(target=work) for _ in range(8)]
        for member in crowd: member.start()
        for member in crowd: member.join()
        assert heard.count("here") == 800, heard.count("here")
    """)


@AIMS
def test_a_suspended_coroutine_is_traced_when_it_resumes(check, aim):
    check(f"""
        class Pause:
            def __await__(self): yield
        async def job():
            await Pause()
            await Pause()  # @here
        begun = job(); begun.send(None)
        probe.aim({aim})
        begun.send(None)
        assert heard == ["here"], heard
    """)


def test_a_yield_is_a_return_and_a_suspension_is_not(check):
    check("""
        import types
        @types.coroutine
        def pause():
            yield "suspended"
        def plain():
            yield 1
            yield 2
        async def stream():
            await pause()
            yield 3
        probe.aim(returns=True)
        begun = plain(); next(begun); begun.close()
        step = stream().asend(None); step.send(None); next(step, None)
        assert heard == [("plain", 1), ("pause", None), ("stream", 3)], heard
    """)


@AIMS
def test_an_error_of_the_target_reaches_the_program_and_tracing_goes_on(check, aim):
    check(f"""
        def act(frame, name):
            raise KeyError
        def work():
            caught = 0
            for _ in range(3):
                try:
                    caught = -1  # @here
                except KeyError:
                    caught += 1
            return caught
        probe.act = act
        probe.aim({aim})
        assert (work(), work()) == (3, 3)
    """)


@pytest.mark.parametrize("aim", ["'here'", "everywhere=True", "raises=True"])
@pytest.mark.parametrize("run", ["dive()", "t = threading.Thread(target=dive); t.start(); t.join()"])
def test_the_deepest_frame_is_as_deep_as_in_a_free_run_and_has_room_to_stop(check, aim, run):
    check(f"""
        def down(n):
            try:
                return down(n + 1)
            except RecursionError:
                return n  # @here
        def dive():
            depths.append(down(0))
        def deep(n):
            return deep(n - 1) if n else sys.getrecursionlimit()
        depths, limits = [], []
        {run}
        probe.act = lambda frame, name: limits.append(deep(300))
        probe.aim({aim})
        {run}
        sys.setrecursionlimit(1100)
        {run}
        assert depths == [depths[0], depths[0], depths[0] + 100], depths
        assert limits == [1000, 1100] and len(heard) == 2, (limits, heard)
    """)


@AIMS
def test_the_programs_own_trace_function_hears_what_it_would_in_a_free_run(check, aim):
    check(f"""
        def spy(frame, event, arg):
            if frame.f_code.co_name != "ignored":
                log.append((frame.f_code.co_name, event, frame.f_lineno))
                return spy
        def ignored():
            return work()
        def work():
            for n in range(2):
                total = n  # @here
        def observe():
            sys.settrace(spy)
            ignored()
            seen = sys.gettrace()
            sys.settrace(None)
            return seen, sys.gettrace()
        log = []
        observe()
        free, log = log, []
        probe.aim({aim})
        assert observe() == (spy, None) and log == free and len(free) == 7, (log, free)
        work()
        assert heard == ["here"] * 4, heard
    """)


@AIMS
def test_a_trace_function_of_the_program_that_raises_is_removed_alone(check, aim):
    check(f"""
        def work():
            return 1  # @here
        probe.aim({aim})
        sys.settrace(lambda frame, *_: frame.f_code.co_name == "work" and 1 / 0 or None)
        try:
            work()
        except ZeroDivisionError:
            work()
        assert heard == ["here"] and sys.gettrace() is None, heard
    """)


@AIMS
@pytest.mark.parametrize("core", ["ctrace", "pytrace"])
def test_coverage_measures_what_it_would_in_a_free_run(check, aim, core):
    pytest.importorskip("coverage")
    check(f"""
        import coverage, os
        os.environ["COVERAGE_CORE"] = "{core}"
        def work(n):
            if n:
                n += 1  # @here
            return n
        def measure():
            measuring = coverage.Coverage(data_file=None, branch=True, config_file=False, include=[__file__])
            measuring.start()
            work(1)
            thread = threading.Thread(target=lambda: (work(0), work(1))); thread.start(); thread.join()
            measuring.stop()
            return sorted(measuring.get_data().arcs(__file__))
        free = measure()
        probe.aim({aim})
        assert (got := measure()) == free and len(free) > 5, (got, free)
        work(1)
        assert heard == ["here"] * 3, heard
    """)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="it needs sys.monitoring")
def test_the_program_may_be_a_debugger_itself(check):
    check("""
        def work():
            other = 1
            return 1  # @here
        watch, lines = sys.monitoring, []
        probe.aim("here")
        work()
        watch.use_tool_id(watch.DEBUGGER_ID, "mine")
        watch.register_callback(watch.DEBUGGER_ID, watch.events.LINE, lambda code, line: lines.append(line))
        watch.set_local_events(watch.DEBUGGER_ID, work.__code__, watch.events.LINE)
        work(); watch.restart_events(); work()
        assert heard == ["here"] * 3 and len(lines) == 4, (heard, lines)
    """)


def test_an_os_thread_that_c_code_started_stops_at_a_breakpoint(check):
    check("""
        import ctypes
        def work(argument):
            done = 1  # @here
        probe.aim("here")
        libc, handle = ctypes.CDLL(None), ctypes.c_void_p()
        routine = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(work)
        for _ in range(3):
            libc.pthread_create(ctypes.byref(handle), None, routine, None)
            libc.pthread_join(handle, None)
            probe.aim("here")
        assert heard == ["here"] * 3, heard
    """)


@AIMS
def test_a_child_that_was_forked_beside_an_os_thread_is_traced(check, aim):
    check(f"""
        import os, warnings
        warnings.simplefilter("ignore")
        def work():
            return 1  # @here
        go = threading.Event()
        threading.Thread(target=go.wait).start()
        if (child := os.fork()) == 0:
            probe.aim({aim}); work(); os._exit(len(heard))
        go.set()
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
    """)


def test_a_line_that_was_passed_unwanted_is_heard_once_it_is_wanted_and_no_longer(check):
    check("""
        from tracer_kit import is_traced
        def work():
            first = 1  # @first
            return is_traced()  # @second
        probe.aim("first"); work()
        probe.aim(everywhere=True)
        assert work()
        probe.aim()
        assert not work() and heard == ["first", "first", "second"], heard
    """)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="only Python 3.11 has anything to gain by resting")
def test_an_os_thread_rests_alone_and_until_the_next_aim(check):
    check("""
        from tracer_kit import is_traced
        probe.aim(everywhere=True)
        probe.tracer.rest()
        other = threading.Thread(target=lambda: heard.append(is_traced())); other.start(); other.join()
        heard.append(is_traced())
        probe.aim(everywhere=True)
        assert heard == [True, False] and is_traced(), heard
    """)


def test_a_profiler_outlasts_a_trace_function_that_is_set_from_c(check):
    pytest.importorskip("coverage")
    check("""
        import coverage, os
        os.environ["COVERAGE_CORE"] = "ctrace"
        def work(): pass
        def profile(frame, event, arg):
            if frame.f_code is work.__code__: heard.append(event)
        measuring = coverage.Coverage(data_file=None, config_file=False, include=[__file__])
        sys.setprofile(profile)
        measuring.start(); work(); measuring.stop()
        assert heard == ["call", "return"] and sys.getprofile() is profile, heard
    """)


@pytest.mark.parametrize("measured", [False, True])
def test_os_threads_begin_and_end_while_another_aims(check, measured):
    pytest.importorskip("coverage")
    check(f"""
        import coverage
        def work():
            return 1  # @here
        def keep_aiming():
            while going:
                probe.aim(everywhere=True)
        going = True
        probe.aim(everywhere=True)
        threading.Thread(target=keep_aiming, daemon=True).start()
        if {measured}:
            coverage.Coverage(data_file=None, config_file=False, include=[__file__]).start()
        sys.setswitchinterval(1e-6)
        for _ in range(300):
            thread = threading.Thread(target=work); thread.start(); thread.join()
        going = False
        assert len(heard) == 300, len(heard)
    """)

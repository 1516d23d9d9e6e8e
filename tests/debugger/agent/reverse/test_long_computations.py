"""Going back in a computation that has no events, recorded calls or stops."""

import sys

import pytest
from debugger_kit import play

from stackthreads.debugger.engine.copies import Copies

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the timer")

PROGRAM = """
    import sys, time

    def work(turns):
        total = early = 0  # @begin
        early = 1  # @early
        for number in range(turns):  # @loop
            total += number % 7  # @add
        return total  # @return

    def grind(turns):
        for number in range(turns):
            power = pow(3, 1 << 3000, (1 << 1000) + number)  # @power
        return power  # @ground

    result = globals()[sys.argv[1]](int(sys.argv[2]))  # @call
    for _ in range(int(sys.argv[3])):
        time.time()  # @clock
    last = 1  # @last
"""


@pytest.fixture
def session(stdb, write):
    path = write(PROGRAM)

    def begin(function, turns, calls=0):
        d = stdb(path, function, str(turns), str(calls))
        return d, lambda script: play(d, path, script)

    return begin


@pytest.fixture
def specs(monkeypatch):
    """Each rerun that a copy is sent on, after its checkpoint's introduction."""
    seen, run = [], Copies.run

    def spy(copies, checkpoint, spec, **named):
        seen.append((checkpoint.hello, spec))
        return run(copies, checkpoint, spec, **named)

    monkeypatch.setattr(Copies, "run", spy)
    return seen


def total_of(turns):
    return turns // 7 * 21 + sum(range(turns % 7))


def test_a_step_back_runs_and_traces_only_the_end(session, specs):
    d, rows = session("work", turns := 50_000_000)
    rows("break @return\nrun -> breakpoint work @return\nrs -> step work @loop\nrs -> step work @add")
    assert d.value("number, total").value == str((turns - 1, total_of(turns - 1)))
    for hello, spec in specs:
        assert hello.moment.is_loose and hello.number > 2
        assert spec.patience < turns / 25 or spec.goal is None or spec.goal.kind == "nothing"
    rows("step -> step work @loop\ncontinue -> breakpoint work @return\ncontinue -> exit 0")


@pytest.mark.parametrize("calls", [0, 40], ids=["in the last epoch", "in an earlier one"])
def test_going_back_misses_no_turn_at_a_checkpoint(session, specs, calls):
    d, rows = session("grind", 40, calls)
    rows("tbreak @last\nrun -> breakpoint <module> @last\nbreak @power if number % 4 == 0")
    for number in range(36, -1, -4):
        rows("rc -> breakpoint grind @power")
        assert d.value("number").value == str(number)
    assert any(spec.tally for _, spec in specs)
    rows("delete 2\nbreak @last\ncontinue -> breakpoint <module> @last\ncontinue -> exit 0")


def test_a_statement_that_the_program_counted_is_found_again(session, specs):
    d, rows = session("grind", 40)
    rows("break @power if number == 38\nrun -> breakpoint grind @power\nrs 2 -> step grind @power")
    assert d.value("number").value == "37" and specs[0][0].passed
    rows("continue -> breakpoint grind @power")
    assert not d.move("next").past


def test_a_write_in_progress_at_a_checkpoint_is_found(session):
    d, rows = session("grind", 40)
    rows("break @ground\nrun -> breakpoint grind @ground\nwatch power")
    for number in range(39, 27, -1):
        rows("rc -> watch grind @power")
        assert d.value("number").value == str(number)


def test_what_came_before_the_computation_is_found(session):
    _, rows = session("work", 3_000_000)
    rows("""
        tbreak @return
        run            -> breakpoint work @return
        rs             -> step work @loop
        reverse-finish -> step <module> @call
        tbreak @early
        continue       -> breakpoint work @early""")


def test_a_new_future_begins_inside_a_computation(session):
    d, rows = session("grind", 40)
    rows("tbreak @ground\nrun -> breakpoint grind @ground\nrs 3 -> step grind 11\npower = 5")
    rows("rs -> step grind @power\nstep -> step grind 11")
    assert d.value("number, power").value == "(38, 5)"
    rows("continue -> exit 0")


def test_what_was_typed_after_a_computation_happens_again(session):
    d, rows = session("grind", 40, 40)
    rows("tbreak @ground\nrun -> breakpoint grind @ground\npower = 5")
    rows("tbreak @last\ncontinue -> breakpoint <module> @last\ntbreak @power\nrc -> breakpoint grind @power")
    rows("tbreak @clock\ncontinue -> breakpoint <module> @clock")
    assert d.value("result").value == "5"


@pytest.mark.parametrize(
    "setup",
    [
        "signal.signal(signal.SIGIO, signal.SIG_DFL)",
        "signal.signal(signal.SIGIO, lambda *_: far.send(b'!'))",
        "signal.set_wakeup_fd(far.fileno())",
        "signal.setitimer(signal.ITIMER_VIRTUAL, 99)",
    ],
)
def test_the_program_hears_nothing_of_the_timer(stdb, write, setup):
    d = stdb(
        write(f"""
        import select, signal, socket
        near, far = socket.socketpair()
        far.setblocking(False)
        {setup}
        total = sum(number % 7 for number in range(10_000_000))
        print(select.select([near], [], [], 0)[0])
    """)
    )
    assert (d.run_to_exit().code, d.output) == (0, "[]\n")

"""Every row of the two tables in docs/stepping.md, and the rules around them."""

import pytest
from debugger_kit import PROGRAMS, marks, play

from stackthreads.debugger import records as r

LOCAL = {
    "start": "start -> started main @first",
    "step enters a future": """
        tbreak @fork
        run        -> breakpoint main @fork
        step       -> started adder @add
        info stack -> adder main
        step       -> step adder @added
        step       -> ended main @fork
        step       -> step main @fork_cook""",
    "next skips a future": """
        tbreak @fork
        run       -> breakpoint main @fork
        next      -> step main @fork_cook
        next      -> step main @reply
        info heap -> fetch""",
    "step at a blocking touch and at its reply": """
        tbreak @fetch
        run        -> breakpoint fetch @fetch
        step       -> blocked main @fork_cook
        step       -> step main @reply
        step       -> resumed fetch @fetch
        info stack -> fetch main
        info heap  -> nothing
        step       -> step fetch @fetched""",
    "next waits at a blocking touch": """
        tbreak @cook
        run         -> breakpoint cook @cook
        next        -> step cook @cooking
        print order -> 21
        next 2      -> ended main @reply""",
    "next skips a woken thread": """
        tbreak @reply
        run  -> breakpoint main @reply
        next -> step main @spawn""",
    "send and receive step like reply and touch": """
        tbreak @spawn
        run  -> breakpoint main @spawn
        step -> started listener @listen
        step -> blocked main @spawn
        step -> step main @send
        step -> resumed listener @listen
        next -> step listener @heard""",
    "a timer resumes": """
        tbreak @sleep
        run  -> breakpoint main @sleep
        step -> resumed main @sleep""",
    "a thread with no frame is passed over, and a lambda is entered": """
        tbreak @builtin
        run  -> breakpoint main @builtin
        step -> step main @lambda
        step -> started main.<locals>.<lambda> @lambda
        step -> ended main @lambda
        step -> step main @gather
        step -> step main @last
        step -> exit 0""",
    "a breakpoint cancels a next": """
        tbreak @reply
        run  -> breakpoint main @reply
        break double
        next -> breakpoint double @double""",
    "next on a blocked thread runs until it moves": """
        tbreak @reply
        run -> breakpoint main @reply
        thread 0.3.0
        up
        next -> step cook @cooking""",
    "finish waits through a block, and stops once": """
        tbreak @fetch
        run    -> breakpoint fetch @fetch
        finish -> finish cook @cook
        next   -> step cook @cooking
        step   -> step double @double
        up
        finish -> finish cook @cooked
        step   -> ended main @reply""",
    "step from the script into main": """
        tbreak @run
        run  -> breakpoint <module> @run
        step -> started main @first""",
}

PRINTER = {
    "step stops at a queued call": """
        tbreak @ask
        run       -> breakpoint clerk @ask
        step      -> queued Printer.put @put
        print page -> 'memo'
        step      -> blocked main @fork_clerk
        step      -> step main @fork_method
        step      -> queued Printer.put @put
        step      -> blocked main @fork_method
        info heap -> Printer.refill Printer.put Printer.put""",
    "next waits for a queued call": """
        tbreak @ask
        run  -> breakpoint clerk @ask
        next -> step clerk @answered""",
    "step enters the queued call at a method's end": """
        tbreak @refilled
        run        -> breakpoint Printer.refill @refilled
        step       -> resumed Printer.put @put
        info stack -> Printer.put mechanic main
        step       -> step Printer.put @counted
        step       -> resumed Printer.put @put""",
    "next skips it": """
        tbreak @refilled
        run  -> breakpoint Printer.refill @refilled
        next -> step mechanic @repaired""",
    "a breakpoint fires when a queued line runs": """
        break Printer.put
        run              -> breakpoint Printer.put @put
        print self.pages -> ['blank']
        continue         -> breakpoint Printer.put @put
        continue         -> exit 0""",
}

DISTANT = {
    "a remote future only sends": """
        tbreak @request
        run  -> breakpoint main @request
        step -> step main @meet
        step -> message
        step -> resumed main @meet
        next -> step main @speak
        next -> step main @wait""",
    "next at a message keeps the stepped thread": """
        tbreak @meet
        run  -> breakpoint main @meet
        step -> message
        next -> step main @speak""",
    "next does not ask while it waits": """
        tbreak @meet
        run  -> breakpoint main @meet
        next -> step main @speak""",
    "follow goes with a request and with a reply": """
        tbreak @request
        run    -> breakpoint main @request
        follow -> started echo @echo on 1
        follow -> step echo @introduce on 1
        follow -> resumed main @meet
        follow -> step main @speak
        follow -> resumed echo @hear on 1""",
    "follow stops at an arrival that wakes nobody": """
        tbreak @answer
        run    -> breakpoint echo @answer on 1
        follow -> message""",
    "next follows a result": """
        tbreak @leave
        run  -> breakpoint echo @leave on 1
        next -> resumed main @wait""",
    "a standing answer": """
        set on-message step
        tbreak @meet
        run  -> breakpoint main @meet
        step -> resumed main @meet""",
}

BUSY = {
    "step traces a request on top of the interrupted thread": """
        tbreak @poll
        run        -> breakpoint host @poll on 1
        step       -> message host @poll on 1
        step       -> started guest @guest on 1
        info stack -> guest host
        step 2     -> ended host @poll on 1""",
    "next asks in the stepped frame only": """
        tbreak @poll
        run  -> breakpoint host @poll on 1
        next -> message host @poll on 1
        next -> step host @again on 1
        next -> step host @breathe on 1
        next -> step host @closed on 1""",
    "a skipped request leaves step as it was": """
        set on-message next
        tbreak @breathe
        run  -> breakpoint host @breathe on 1
        step -> step breathe @inner_poll on 1
        step -> step host @closed on 1""",
    "step leaves an empty node": """
        tbreak @closed
        run  -> breakpoint host @closed on 1
        step -> message""",
    "continue never asks": """
        tbreak @poll
        run      -> breakpoint host @poll on 1
        continue -> exit 0""",
}

SHAPES = {
    "a statement is one stop, and a loop header one a turn": """
        tbreak main
        run  -> breakpoint main @long
        next -> step main @for
        next -> step main @body
        next -> step main @for
        next -> step main @body
        next -> step main @for
        next -> step main @short_for
        next -> step main @short_for
        next -> step main @short_for
        next -> step main @count
        next -> step main @while
        next 2 -> step main @while
        next 2 -> step main @while
        next -> step main @forever
        next 3 -> step main @forever
        next 3 -> step main @break
        next -> step main @guarded
        step -> step guarded @with
        step -> step guarded @try
        step -> step guarded @return
        step -> step guarded @finally
        step 2 -> step main @fails
        next -> step main @except""",
    "generators": """
        tbreak @for
        run  -> breakpoint main @for
        step -> step numbers @yield1
        next -> step main @body
        step 2 -> step numbers @yield2""",
    "next keeps to its frame in a recursion": """
        tbreak @recurse
        run     -> breakpoint fact @recurse
        next    -> step main @library
        print count -> 6""",
    "until and advance": """
        tbreak @body
        run            -> breakpoint main @body
        until          -> step main @short_for
        until @forever -> step main @forever
        advance fact   -> step fact @test
        advance @raise -> step main @library""",
    "finish through an exception": """
        tbreak fails
        run    -> breakpoint fails @raise
        finish -> step main @except""",
    "libraries are stepped over": """
        tbreak @library
        run  -> breakpoint main @library
        step -> step main @last""",
}

SCRIPTS = {"local": LOCAL, "printer": PRINTER, "distant": DISTANT, "busy": BUSY, "shapes": SHAPES}


@pytest.mark.parametrize(
    ("program", "name"), [(program, name) for program in SCRIPTS for name in SCRIPTS[program]]
)
def test_rule(stdb, program, name):
    path = PROGRAMS / f"{program}.py"
    play(stdb(path), path, SCRIPTS[program][name])


@pytest.mark.parametrize("transport", ["process", "mpi"])
@pytest.mark.parametrize("name", [name for name in DISTANT if "follow" in name or "only sends" in name])
def test_rule_on_real_nodes(stdb, transport, name):
    if transport == "mpi":
        pytest.importorskip("mpi4py")
    path = PROGRAMS / "distant.py"
    play(stdb(path, transport=transport), path, DISTANT[name])


def test_stepping_into_a_library_on_request(stdb):
    path = PROGRAMS / "shapes.py"
    d = play(stdb(path), path, "set libraries on\ntbreak @library\nrun -> breakpoint main @library")
    stop = d.step()
    assert (stop.function, stop.path.endswith("json/__init__.py")) == ("dumps", True)


def test_what_happened_between_stops_is_told(stdb):
    path = PROGRAMS / "distant.py"
    d = play(stdb(path), path, "tbreak @meet\nrun -> breakpoint main @meet")
    assert [record.text for record in d.command("next") if isinstance(record, r.Happening)] == [
        "<0.1.0> in main spilled, to wait for channel 0.1",
        "<1.3.0> in echo sent node 0 the reply <Channel 1.1> to channel 0.1",
        "<1.3.0> in echo spilled, to wait for channel 1.1",
        "<0.1.0> in main was woken by a reply of <1.3.0>",
    ]


def test_the_question_names_sender_call_and_arguments(stdb):
    path = PROGRAMS / "distant.py"
    d = stdb(path)
    d.catch("message")
    message = d.run().message
    assert (message.sender, message.text) == ("<0.1.0>", "echo(<Channel 0.1>, <Channel 0.2>)")


def test_finish_gives_the_value_and_a_cancelled_step_says_so(stdb):
    d = stdb(PROGRAMS / "local.py")
    d.break_at("fetch")
    d.run()
    assert d.finish().value == "21"
    d.break_at("double")
    assert "cancelled" in d.move("next 9").text


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_the_killing_at_the_end_is_not_asked_about(stdb, write, transport):
    path = write("""
        from stackthreads import future, receive, run, touch

        async def main():
            future(receive, on=1)
            await touch(future(int, on=1))
            pass  # @last

        run(main, nodes=2)
    """)
    play(stdb(path, transport=transport), path, "tbreak @last\nrun -> breakpoint main @last\nstep -> exit 0")


@pytest.mark.parametrize("transport", ["sim", "process"])
@pytest.mark.parametrize("command", ["stop-node 1", "restart-node 1"])
def test_stepping_goes_on_when_the_selected_node_is_lost(stdb, transport, command):
    path = PROGRAMS / "distant.py"
    script = f"""
        break @leave
        run  -> breakpoint echo @leave on 1
        set on-message step
        {command}"""
    d = play(stdb(path, transport=transport), path, script)
    stop = d.next()
    if transport == "process" and stop.reason == "step":  # node 1 had stopped before main came to its touch
        stop = d.step()
    assert (stop.reason, stop.function, stop.line) == ("resumed", "main", marks(path)["wait"])


def test_start_in_a_script_without_threads(stdb):
    stop = stdb(PROGRAMS / "shapes.py").start()
    assert (stop.function, stop.line, stop.thread) == ("<module>", 1, None)

"""Threads that wait for each other stop the program once, though others go on."""

import pytest

PROGRAM = """
    from stackthreads import Concurrent, Timeout, exclusive, future, new, run, sleep, touch

    class Account(Concurrent):
        is_paying = False

        async def has_begun(self):
            return self.is_paying

        @exclusive
        async def pay(self, other):
            self.is_paying = True
            while not await other.has_begun():
                await sleep(0.01)
            await touch(future(other.credit), timeout={timeout})

        @exclusive
        async def credit(self):
            pass

    async def main():
        a, b = await new(Account, on={on}), await new(Account)
        payments = future(a.pay, b), future(b.pay, a)
        {meanwhile}
        for payment in payments if {timeout} else ():
            try:
                await touch(payment)
            except Timeout:
                pass

    run(main, nodes=2)
"""


@pytest.mark.parametrize("on", [0, 1])
@pytest.mark.parametrize("meanwhile", ["await sleep(5)", "for _ in range(50): await sleep(0.01)"])
def test_a_cycle_stops_the_program_once(stdb, write, on, meanwhile):
    debugger = stdb(write(PROGRAM.format(timeout=None, on=on, meanwhile=meanwhile)))
    stop = debugger.run()
    in_cycle = [w.thread.frames[0].function for w in stop.why.waits if w.in_cycle and not w.repeated]
    assert (stop.reason, sorted(in_cycle)) == ("deadlock", ["Account.credit"] * 2 + ["Account.pay"] * 2)
    assert debugger.command("continue")[-1].code == 0


def test_a_cycle_with_a_timeout_does_not(stdb, write):
    debugger = stdb(write(PROGRAM.format(timeout=1, on=1, meanwhile="await sleep(5)")))
    assert debugger.command("run")[-1].code == 0


@pytest.mark.parametrize("transport", ["process", "mpi"])
@pytest.mark.parametrize("on", [0, 1])
def test_a_cycle_on_real_nodes_stops_the_program_once(stdb, write, transport, on):
    if transport == "mpi":
        pytest.importorskip("mpi4py")
    until_told = "while not hasattr(main, 'is_told'): await sleep(0.01)"
    debugger = stdb(write(PROGRAM.format(timeout=None, on=on, meanwhile=until_told)), transport=transport)
    stop = debugger.run()
    in_cycle = [w.thread.frames[0].function for w in stop.why.waits if w.in_cycle and not w.repeated]
    assert (stop.reason, sorted(in_cycle)) == ("deadlock", ["Account.credit"] * 2 + ["Account.pay"] * 2)
    assert stop.text.endswith("wait for each other.")
    debugger.command("thread 0.1")
    debugger.command("print main.is_told = True")
    assert debugger.command("continue")[-1].code == 0


def test_a_cycle_with_a_timeout_does_not_on_real_nodes(stdb, write):
    debugger = stdb(write(PROGRAM.format(timeout=1, on=1, meanwhile="pass")), transport="process")
    assert debugger.command("run")[-1].code == 0

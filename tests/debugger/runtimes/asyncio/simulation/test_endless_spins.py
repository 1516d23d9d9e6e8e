"""A long spin is waited out once in a search."""

from types import SimpleNamespace

from stackthreads.debugger.explore.forks import in_fork
from stackthreads.debugger.runtimes.asyncio.simulation.endless import EndlessSpins


def spin(seconds, function=in_fork):
    return SimpleNamespace(spun=seconds, code=function.__code__)


def test_what_one_fork_has_proved_of_a_function_holds_in_the_others_until_the_next_search():
    spins = EndlessSpins()
    assert not spins.judge(spin(0.1))
    assert in_fork(lambda: spins.judge(spin(0.5)))
    assert spins.judge(spin(0.1))
    assert not spins.judge(spin(0.001)) and not spins.judge(spin(0.1, spin))
    spins.forget()
    assert not spins.judge(spin(0.1))

"""Runaway recursion gives RecursionError, never a crash or a lost wake."""

import resource

import pytest
from runtime_kit import script

from stackthreads import run

RUNAWAYS = """
async def awaits(): await awaits()
def calls(): calls()
def keyed(x=0): sorted([1], key=keyed)
def mapped(x=0): list(map(mapped, [1]))
def generated(): yield from generated()
class Shown:
    def __repr__(self): return f"{self!r}"
class Missing:
    def __getattr__(self, name): return getattr(self, name + "x")
class Compared:
    def __lt__(self, other): [self, other].sort()
class Built:
    def __init__(self): Built()
class Routed(Concurrent):
    async def again(self): await self.again()
    @exclusive
    async def further(self): await Routed().further()
async def blocks(depth=0):
    if depth % 500 == 0: await sleep(0)
    await blocks(depth + 1)
def handling():
    try: 1 / 0
    except ZeroDivisionError: future(int); handling()

async def nested(levels, runaway):
    if levels: return await touch(future(nested, levels - 1, runaway))
    try: await touch(future(runaway))
    except RecursionError: return "caught"

async def main():
    for runaway in (awaits, calls, keyed, mapped, lambda: list(generated()), lambda: repr(Shown()),
                    lambda: Missing().x, Built, lambda: Routed().again(), lambda: Routed().further(), blocks,
                    handling, lambda: Compared() < Compared()):
        for on, levels in (0, 0), (1, 60):
            assert await touch(future(nested, levels, runaway, on=on)) == "caught", runaway
    print("survived")
limit = sys.getrecursionlimit()
go(main)
assert sys.getrecursionlimit() == limit
"""


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_runaway_recursion_is_a_recursion_error(tmp_path, transport):
    code, out, err = script(tmp_path, RUNAWAYS, transport)
    assert (code, out) == (0, "survived\n"), err[-2000:]


def test_a_run_in_another_os_thread_keeps_within_that_stack(tmp_path):
    program = RUNAWAYS.replace("go(main)", "import threading; t = threading.Thread(target=go, args=[main])")
    code, out, err = script(tmp_path, program + "t.start(); t.join()")
    assert (code, out) == (0, "survived\n"), err[-2000:]


AT_THE_BOTTOM = """
class Lock(Concurrent):
    @exclusive
    async def hold(self, gate, woken):
        if gate is not None:
            future(self.hold, None, woken)
            await touch(gate)
        else:
            reply(woken, 1)

async def relay(source, woken): reply(woken, await touch(source))
async def listen(woken): reply(woken, await receive())
async def die(woken):
    try: await receive()
    finally: reply(woken, 1)
def echo(value): return value

def dive(action):
    # Every depth tries on the way back, until one has the room.
    try: return dive(action)
    except RecursionError: return action()

async def hold_deep(lock, gate, woken):
    try: await hold_deep(lock, gate, woken)
    except RecursionError: await lock.hold(gate, woken)

async def main():
    woken, channel, far = Channel(), Channel(), await touch(future(Channel, on=1))
    future(relay, channel, woken)
    listener, victim = spawn(listen, woken), spawn(die, woken)
    for action in (lambda: reply(channel, 1), lambda: send(listener, 1), lambda: kill(victim),
                   lambda: spawn(reply, woken, 1, on=1)):
        dive(action)
        assert await touch(woken) == 1
    assert await touch(dive(lambda: future(echo, 1, on=1))) == 1

    started = []
    def start_blockers(depth=0):
        try: start_blockers(depth + 1)
        except RecursionError: pass
        if len(started) < 150: started.append(future(touch, far))
    start_blockers()
    for thread in started: reply(far, 1)
    for thread in started:
        try: assert await touch(thread) == 1
        except RecursionError: pass

    gate, lock = Channel(), Lock()
    holder = future(hold_deep, lock, gate, woken)
    reply(gate, None)
    await touch(woken)
    await lock.hold(None, woken)
    print("no wake lost")
try: go(main)
except* RecursionError: pass  # of futures that found no room, and that nobody could touch
"""


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_an_operation_at_the_deepest_frame_happens_whole_or_not_at_all(tmp_path, transport):
    code, out, err = script(tmp_path, AT_THE_BOTTOM, transport)
    assert (code, out) == (0, "no wake lost\n"), err[-2000:]


@pytest.mark.parametrize(
    ("program", "output"),
    [(RUNAWAYS, "survived\n"), (AT_THE_BOTTOM, "no wake lost\n")],
    ids=["runaway", "bottom"],
)
def test_all_is_well_if_cpythons_counter_cannot_be_found(tmp_path, program, output):
    hide = """
from stackthreads.scheduler.kernel import recursion
seen, recursion._COUNTERS = recursion.budget.frames_left, 1
recursion.budget.__init__()
asked = recursion.budget.frames_left
assert type(asked) is not memoryview and 0 <= seen[0] - asked[0] <= 4, (seen[0], asked[0])
"""
    code, out, err = script(tmp_path, hide + program)
    assert (code, out) == (0, output), err[-2000:]


def test_a_stack_that_grows_and_shrinks_maps_no_memory():
    def descend(depth):
        return depth and descend(depth - 1)

    async def main():
        descend(600)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(200):
            descend(600)
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    assert run(main) < 100  # page faults, of which each turn would otherwise have several

"""What crosses nodes, when it is freed, pids as bytes, and the errors of misuse."""

import asyncio
import dataclasses
import gc
import threading
import weakref

import pytest
from runtime_kit import echo, everywhere, until

from stackthreads import (
    CannotCross,
    Channel,
    Concurrent,
    Pid,
    exclusive,
    from_asyncio,
    future,
    kill,
    new,
    receive,
    reply,
    run,
    self_pid,
    send,
    sleep,
    spawn,
    stop_node,
    this_node,
    touch,
    wait_any,
)  # fmt: skip


@dataclasses.dataclass
class Point:
    x: int


class Box(Concurrent):
    content = None

    async def swap(self, content):
        self.content, content = content, self.content
        return content


@everywhere
async def test_values_are_copied():
    def change(points):
        points[0].x += 1
        return points

    points = [Point(1)]
    assert (await touch(future(change, points, on=1)), points) == ([Point(2)], [Point(1)])
    for value in None, True, 2**70, 1.5, "é\ud800", b"\x00", (1,), {"k": {1}}, Point, len, range(3):
        copy = await touch(future(echo, value, on=1))
        assert (copy, type(copy)) == (value, type(value))


@everywhere
async def test_lambdas_and_closures_cross():
    base = 3

    def factorial(number, *, floor=1):
        return floor if number == 0 else number * factorial(number - 1)

    assert await touch(future(lambda extra=1: factorial(base) + extra + this_node(), on=2)) == 9
    assert (await touch(future(lambda: lambda: Point(base), on=1)))() == Point(3)


@everywhere
async def test_references_keep_their_identity_through_other_nodes():
    async def relay(values):
        return await touch(future(echo, values, on=2))

    references = [Channel(), future(int), Box(), await new(Box, on=1), future(int, on=2), self_pid()]
    returned = await touch(future(relay, references, on=1))
    assert returned == references and set(returned) == set(references) and len(set(returned)) == 6
    assert returned[2] is references[2]


@everywhere
async def test_a_reference_lives_while_any_node_holds_it_and_no_longer():
    async def is_freed():
        for on in 1, 2:
            await touch(future(gc.collect, 0, on=on))
        return watch() is None

    async def pass_on(holder, value):
        await holder.swap(value)

    holder = await new(Box, on=2)
    for make in Channel, Box, lambda: future(int):
        value = make()
        watch = weakref.ref(value)
        await touch(future(pass_on, holder, value, on=1))
        del value
        assert not await is_freed()
        assert await holder.swap(None) is watch()
        await until(is_freed)


@everywhere
async def test_a_value_that_cannot_cross_is_refused_where_it_is_sent():
    far = await touch(future(Channel, on=1))
    lock = threading.Lock()
    for attempt in (
        lambda: future(echo, lock, on=1),
        lambda: reply(far, lock),
        lambda: spawn(echo, lock, on=1),
    ):
        with pytest.raises(CannotCross, match="lock.*Concurrent"):
            attempt()
    with pytest.raises(CannotCross, match="result"):
        await touch(future(lambda: threading.Lock(), on=1))
    near = Channel()
    reply(near, lock)
    with pytest.raises(CannotCross):
        await touch(future(touch, near, on=1))
    assert await touch(near) is lock


@everywhere(without=["seeds"])
async def test_threads_wait_for_asyncio_while_others_run():
    async def converse():
        async def shout(reader, writer):
            writer.write((await reader.readline()).upper())
            writer.close()

        async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            child = await asyncio.create_subprocess_exec("echo", "hi", stdout=asyncio.subprocess.PIPE)
            writer.write((await child.communicate())[0])
            answer = await reader.read()
            writer.close()
            return answer

    for on in 0, 1:
        endless = future(from_asyncio, asyncio.sleep, 3600, on=on)
        spawn(from_asyncio, asyncio.sleep, 3600, on=on, daemon=True)
        assert await touch(future(from_asyncio, converse, on=on)) == b"HI\n"
        with pytest.raises(TimeoutError):
            await touch(future(lambda: from_asyncio(asyncio.wait_for, asyncio.Event().wait(), 0.001), on=on))
        kill(endless.pid)


async def nothing():
    pass


MISUSES = {
    r"future\(nothing, \*args\)": lambda: future(nothing()),
    r"spawn\(f, \*args\)": lambda: spawn(3),
    r"no node 2.*nodes=3": lambda: future(int, on=2),
    r"no node -1": lambda: spawn(int, on=-1),
    r"such as on=1": lambda: future(int, on="1"),
    r"node 0 runs main": lambda: stop_node(0),
    r"write `async def <lambda>`": lambda: exclusive(lambda self: 1),
    r"class Point\(Concurrent\)": lambda: new(Point, 1),
    r"future\(f\)": lambda: touch(nothing()),
    r"wait_any\(\*sources\)": lambda: touch([]),
    r"at least one": lambda: wait_any(),
    r"takes a Channel": lambda: reply(future(int), 1),
    r"the_future.pid": lambda: send(future(int), 1),
    r"timeout=": lambda: receive(5),
    r"number of seconds": lambda: sleep("1"),
    r"NaN": lambda: touch(Channel(), timeout=float("nan")),
    r"inside run": lambda: run(int),
    r"loop.*from_asyncio": lambda: asyncio.sleep(1),
    r"directly.*from_asyncio": lambda: asyncio.sleep(0),
}


@pytest.mark.parametrize("advice", MISUSES)
def test_misuse_says_what_to_write(advice):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=advice):
        run(MISUSES[advice], nodes=2)


def test_misuse_outside_a_run():
    async def await_a_future():
        await future(int)

    for call in lambda: future(int), Channel, this_node, Box:
        with pytest.raises(RuntimeError, match=r"run\(main\)"):
            call()
    with pytest.raises(TypeError, match="await touch"):
        run(await_a_future)
    with pytest.raises(ValueError, match="'sim', 'process', 'mpi'"):
        run(int, transport="tcp")
    with pytest.raises(ValueError, match="nodes must be"):
        run(int, nodes=0)
    with pytest.raises(RuntimeError, match="earlier run"):
        run(reply, run(Channel), 1)


# As Erlang/OTP 25 wrote them: node, number, serial, creation, the UTF-8 form, and the older default form.
ERLANG_PIDS = """
a@host 105 0 1
835877066140686F7374000000690000000000000001
83586400066140686F7374000000690000000000000001

a@host 109 0 1700000000
835877066140686F73740000006D000000006553F100
83586400066140686F73740000006D000000006553F100

node1@localhost 32767 0 2
8358770F6E6F646531406C6F63616C686F737400007FFF0000000000000002
835864000F6E6F646531406C6F63616C686F737400007FFF0000000000000002

node1@localhost 0 1 2
8358770F6E6F646531406C6F63616C686F7374000000000000000100000002
835864000F6E6F646531406C6F63616C686F7374000000000000000100000002

n@h 32767 8191 4294967295
835877036E406800007FFF00001FFFFFFFFFFF
83586400036E406800007FFF00001FFFFFFFFFFF

n@h 4294967295 4294967295 7
835877036E4068FFFFFFFFFFFFFFFF00000007
83586400036E4068FFFFFFFFFFFFFFFF00000007

ノード@host 1 0 3
8358770EE3838EE383BCE3838940686F7374000000010000000000000003
8358770EE3838EE383BCE3838940686F7374000000010000000000000003
"""


@pytest.mark.parametrize("row", ERLANG_PIDS.strip().split("\n\n"))
def test_pid_bytes_match_erlang(row):
    name, *numbers, utf8, older = row.split()
    pid = Pid.from_bytes(bytes.fromhex(older))
    assert (pid.node_name, pid.number, pid.serial, pid.creation) == (name, *map(int, numbers))
    assert pid == Pid.from_bytes(bytes.fromhex(utf8)) and pid.to_bytes() == bytes.fromhex(utf8)
    assert repr(pid) == f"<{name}.{numbers[0]}.{numbers[1]}>"


def test_bad_pid_bytes_name_the_cause():
    good = Pid("a@b", 1, 0, 1).to_bytes()
    bad = {
        "version": b"\x82" + good[1:],
        "NEW_PID_EXT": b"\x83g" + good[2:],
        "not an atom": b"\x83Xa" + good[3:],
        "trailing": good + b"\x00",
        "UTF-8": good.replace(b"a@b", b"a\xffb"),
    }
    for cause, data in [*bad.items(), *(("truncated", good[:size]) for size in range(len(good)))]:
        with pytest.raises(ValueError, match=cause):
            Pid.from_bytes(data)


@everywhere
async def test_pids_read_the_same_everywhere_and_work_after_a_trip_through_bytes():
    me = self_pid()
    assert repr(me) == await touch(future(repr, me, on=1)) == "<0.1.0>"
    assert me.node_name.startswith("node0@") and me.creation != 0
    future(lambda data: send(Pid.from_bytes(data), self_pid()), me.to_bytes(), on=2)
    assert repr(await receive()).startswith("<2.")


def test_the_pid_number_wraps_and_raises_the_serial():
    pids = run(lambda: [future(int).pid for _ in range(32768)])
    assert list(map(repr, pids[-3:])) == ["<0.32767.0>", "<0.0.1>", "<0.1.1>"]

"""Pids, as Erlang has them."""

import itertools

import pytest
from runtime_kit import everywhere

from stackthreads import Pid, future, receive, run, self_pid, send, touch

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


def test_pids_sort_as_in_erlang():
    """OTP 29 sorts these by serial, then number, node name and creation."""
    ordered = [
        Pid(name, number, serial, creation)
        for serial in (0, 1)
        for number in (1, 2)
        for name in ("a@h", "b@h")
        for creation in (1, 2)
    ]
    assert all(first < second for first, second in itertools.pairwise(ordered))

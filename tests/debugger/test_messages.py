import os
import socket
import threading

import pytest

from stackthreads.debugger.messages import MessageSocket, decode, encode
from stackthreads.debugger.program import Program
from stackthreads.debugger.protocol import Hello, Moment
from stackthreads.debugger.records import Output


@pytest.mark.parametrize(
    "message",
    [
        ("name", None, True, 1 << 70, 0.5, b"\xff", "lone \udc80"),
        [{("dict", 1): [()]}, {1}, frozenset({("set", 2)})],
        Hello("checkpoint", 0, Moment(3, (("key", 1),))),
        Output("stdout", "text"),
        Program("a b.py", ("x",), env={"A": "1"}),
    ],
)
def test_a_message_comes_back_with_its_types(message):
    assert repr(decode(encode(message))) == repr(message)


def test_a_programs_kind_of_text_is_sent_as_text_and_its_objects_are_refused():
    class Text(str):
        pass

    assert type(decode(encode(Text("x")))) is str
    with pytest.raises(TypeError, match="cannot hold a range"):
        encode([range(1)])


def test_a_long_message_arrives_whole_and_a_cut_one_does_not():
    sender, receiver = (MessageSocket(end.detach()) for end in socket.socketpair())
    assert not receiver.poll()
    sending = threading.Thread(target=sender.send, args=["x" * 3_000_000])
    sending.start()
    assert receiver.recv() == "x" * 3_000_000
    sending.join()
    os.write(sender.fileno(), b"\0\0")
    sender.close()
    with pytest.raises(EOFError):
        receiver.recv()
    receiver.close()

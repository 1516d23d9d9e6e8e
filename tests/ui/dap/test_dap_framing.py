"""Input that is not what the protocol says."""

import io
import random
import subprocess

import pytest
from dap_kit import ADAPTER, PATIENCE, SHOP, frame

from stackthreads.ui.dap.framing import MAX_MESSAGE_BYTES, FramingError, encode, read_message
from stackthreads.ui.dap.requests import HANDLERS

HELLO = {"seq": 1, "type": "request", "command": "initialize", "arguments": {"adapterID": "stdb"}}


def read_all(data):
    source = io.BytesIO(data)
    return list(iter(lambda: read_message(source), None))


def test_messages_survive_the_trip():
    messages = [{"text": "é🍵\r\n\r\nContent-Length: 1"}, {}, {"big": "x" * (MAX_MESSAGE_BYTES - 10)}]
    assert read_all(b"".join(map(encode, messages))) == messages
    assert read_all(encode({"text": "\udc80"})) == [{"text": "?"}]
    assert read_all(b"Content-Type: x\r\ncontent-length:2\r\n\r\n{}") == [{}]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"break main\n", "expected a header"),
        (b"A: b\r\n\r\n{}", "no Content-Length"),
        (b"Content-Length: -2\r\n\r\n{}", "whole number"),
        (b"Content-Length: 2", "ended inside a header"),
        (b"Content-Length: 9\r\n\r\n{}", "2 of a message's 9 bytes"),
        (b"Content-Length: %d\r\n\r\n" % (MAX_MESSAGE_BYTES + 1), "at most 16 MB"),
        (b"A: b\r\n" * 1000, "at most 4,096 bytes"),
        (b"Content-Length: 2\r\n\r\n[]", "not a JSON object"),
        (b"Content-Length: 2\r\n\r\n\xff\xfe", "not JSON"),
        (b"Content-Length: 500000\r\n\r\n" + b"[" * 500_000, "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_is_refused_with_its_cause(data, words):
    with pytest.raises(FramingError, match=words):
        read_all(data)


def test_mangled_frames_are_read_or_refused():
    rng = random.Random(1)
    pieces = [b"", b"\r\n", b":", b"\0", b"\xff", b"9" * 30, b"-", b"{", b'"', b"Content-Length: "]
    outcomes = set()
    for _ in range(20_000):
        data = bytearray(frame(HELLO) * 2)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 5, 200])] = rng.choice([*pieces, rng.randbytes(1)])
        try:
            assert all(type(message) is dict for message in read_all(data))
            outcomes.add("read")
        except FramingError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_an_oversized_message_ends_the_adapter_without_waiting_for_it():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(ADAPTER, **pipes) as adapter:
        adapter.stdin.write(frame(HELLO) + b"Content-Length: 99999999999\r\n\r\n")
        adapter.stdin.flush()
        assert adapter.wait(PATIENCE) == 2
        assert adapter.stderr.read() == b"stdb: a message has at most 16 MB\n"
        assert [message["success"] for message in read_all(adapter.stdout.read())] == [True]


def test_random_requests_each_get_one_response(editor):
    rng = random.Random(2)
    editor.run_to(SHOP, "ring")
    editor.children(editor.scope())
    numbers = [0, 1, 1, 2, 3, -1, 1 << 70]
    texts = ["", "stock", "price", "\0", "\udc80", "{", "é", "1 +", "(" * 500, "a:b", "x" * 5000, "info heap"]
    sensible = {
        **dict.fromkeys(["threadId", "frameId", "variablesReference", "start", "count", "levels"], numbers),
        **dict.fromkeys(["startFrame", "line", "column"], numbers),
        **dict.fromkeys(["expression", "name", "value", "text", "condition", "logMessage"], texts),
        "context": ["repl", "watch"],
        "filterId": ["throw", "uncaught", "x"],
        "filters": [[], ["throw"], ["x"]],
        "source": [{"path": path} for path in [str(editor.path)] * 9 + texts],
    }

    def fields():
        junk = [None, True, 1.5, [], {}, [None], *texts, *numbers]
        return {name: rng.choice(junk if rng.random() < 0.05 else good) for name, good in sensible.items()}

    moves = {"disconnect", "continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue"}
    commands = [*sorted(HANDLERS.keys() - moves), "nonsense"]
    successes = 0
    for _ in range(600):
        seq = editor.send(rng.choice(commands), **fields(), breakpoints=[fields()], filterOptions=[fields()])
        successes += editor.response(seq)["success"]
    assert 100 < successes < 500
    answered = [message["request_seq"] for message in editor.history if message["type"] == "response"]
    assert answered == list(range(1, seq + 1))
    assert editor.type("turn") == "4"

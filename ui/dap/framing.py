"""Messages as bytes: a header that gives a length, an empty line, and that much JSON."""

from __future__ import annotations

import json
from typing import IO, Any

from ...debugger.records import CommandError

Json = dict[str, Any]

MAX_HEADER_BYTES = 4096
MAX_MESSAGE_BYTES = 16 << 20


class FramingError(CommandError):
    """The input is not the protocol, so nothing after it can be trusted."""


def encode(message: Json) -> bytes:
    # A lone surrogate becomes "?": UTF-8 has no form for it, and some editors' parsers refuse its escape.
    content = json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return b"Content-Length: %d\r\n\r\n%b" % (len(content), content)


def read_message(source: IO[bytes]) -> Json | None:
    """The next message, or None if the input ends between two. Raises `FramingError`."""
    length = _read_header(source)
    if length is None:
        return None
    content = source.read(length)
    if len(content) < length:
        raise FramingError(f"the input ended after {len(content):,} of a message's {length:,} bytes")
    try:
        message = json.loads(content.decode())
    except (ValueError, RecursionError) as error:
        raise FramingError(f"a message is not JSON in UTF-8: {error}") from None
    if not isinstance(message, dict):
        raise FramingError("a message is not a JSON object")
    return message


def _read_header(source: IO[bytes]) -> int | None:
    length, room = None, MAX_HEADER_BYTES
    while (line := source.readline(room)) not in (b"\r\n", b"\n"):
        if not line and room == MAX_HEADER_BYTES:
            return None
        room -= len(line)
        if not room:
            raise FramingError(f"a header has at most {MAX_HEADER_BYTES:,} bytes")
        if not line.endswith(b"\n"):
            raise FramingError("the input ended inside a header")
        name, colon, value = line.partition(b":")
        if not colon:
            raise FramingError(f"expected a header of the Debug Adapter Protocol, not {line[:60]!r}")
        if name.lower() == b"content-length":
            length = _length(value.strip())
    if length is None:
        raise FramingError("a header has no Content-Length")
    return length


def _length(digits: bytes) -> int:
    if not digits.isdigit():
        raise FramingError(f"Content-Length must be a whole number, not {digits[:60]!r}")
    if len(digits) > 20 or int(digits) > MAX_MESSAGE_BYTES:
        raise FramingError(f"a message has at most {MAX_MESSAGE_BYTES >> 20} MB")
    return int(digits)

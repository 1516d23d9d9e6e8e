"""Thread identity, in Erlang's shape and Erlang's external term format."""

from __future__ import annotations

import functools
import struct

NUMBER_BITS = 15
_NUMBER_MASK = (1 << NUMBER_BITS) - 1
_VERSION, _NEW_PID_EXT = 131, 88
_SMALL_ATOM_UTF8, _ATOM_UTF8 = 119, 118
# Atom tag: the size of its length field, and its encoding.
_ATOMS = {100: (2, "latin-1"), 115: (1, "latin-1"), _ATOM_UTF8: (2, "utf-8"), _SMALL_ATOM_UTF8: (1, "utf-8")}
_MAX_ATOM = 255
_FIELDS = struct.Struct(">III")

node_indexes: dict[str, int] = {}
"""The index of every node name that this process has run with."""


@functools.total_ordering
class Pid:
    """A thread's identity. It prints as `<node.number.serial>`."""

    __slots__ = ("_creation", "_id", "_name", "_node", "_number", "_serial")

    def __init__(self, node_name: str, number: int, serial: int, creation: int) -> None:
        self._name = node_name
        self._number = number
        self._serial = serial
        self._creation = creation
        self._node = node_indexes.get(node_name) if number >> NUMBER_BITS == 0 else None
        self._id = serial << NUMBER_BITS | number

    @classmethod
    def of(cls, node_name: str, thread_id: int, creation: int) -> Pid:
        """The pid whose number and serial are packed in `thread_id`."""
        return cls(node_name, thread_id & _NUMBER_MASK, thread_id >> NUMBER_BITS, creation)

    @property
    def node_name(self) -> str:
        return self._name

    @property
    def number(self) -> int:
        return self._number

    @property
    def serial(self) -> int:
        return self._serial

    @property
    def creation(self) -> int:
        return self._creation

    @property
    def node(self) -> int | None:
        """The index of the thread's node, or None for a pid from outside."""
        return self._node

    def to_bytes(self) -> bytes:
        """Encode as Erlang's `term_to_binary` does."""
        name = self._name.encode()
        tag = _SMALL_ATOM_UTF8 if len(name) < 256 else _ATOM_UTF8
        atom = bytes([tag]) + len(name).to_bytes(_ATOMS[tag][0]) + name
        fields = _FIELDS.pack(self._number, self._serial, self._creation)
        return bytes([_VERSION, _NEW_PID_EXT]) + atom + fields

    @classmethod
    def from_bytes(cls, data: bytes) -> Pid:
        """Decode Erlang's external term format. Bad bytes raise a ValueError that names the cause."""
        if len(data) < 3:
            raise ValueError(f"the pid is truncated: {len(data)} bytes cannot hold its header")
        if data[0] != _VERSION:
            raise ValueError(f"the version byte is {data[0]}; Erlang's external term format has {_VERSION}")
        if data[1] != _NEW_PID_EXT:
            raise ValueError(f"the tag is {data[1]}, but a pid has NEW_PID_EXT ({_NEW_PID_EXT})")
        if data[2] not in _ATOMS:
            raise ValueError(f"the node name has tag {data[2]}, which is not an atom")
        width, encoding = _ATOMS[data[2]]
        start = 3 + width
        end = start + int.from_bytes(data[3:start])
        spare = len(data) - end - _FIELDS.size
        if spare < 0:
            raise ValueError(f"the pid is truncated: it is {-spare} bytes short")
        if spare > 0:
            raise ValueError(f"{spare} trailing bytes follow the pid")
        try:
            name = bytes(data[start:end]).decode(encoding)
        except UnicodeDecodeError as error:
            raise ValueError(f"the node name is not valid UTF-8: {error.reason}") from None
        if len(name) > _MAX_ATOM:
            raise ValueError(f"the node name has {len(name)} characters; an atom holds {_MAX_ATOM}")
        return cls(name, *_FIELDS.unpack(data[end:]))

    def _fields(self) -> tuple[int, int, str, int]:
        """In the order by which Erlang sorts pids."""
        return self._serial, self._number, self._name, self._creation

    def __reduce__(self) -> tuple[type[Pid], tuple[str, int, int, int]]:
        return Pid, (self._name, self._number, self._serial, self._creation)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pid) and self._fields() == other._fields()

    def __lt__(self, other: Pid) -> bool:
        return self._fields() < other._fields() if isinstance(other, Pid) else NotImplemented

    def __hash__(self) -> int:
        return self._id

    def __repr__(self) -> str:
        return f"<{self._name if self._node is None else self._node}.{self._number}.{self._serial}>"

"""Values that have an address in the cluster: futures, channels and concurrent objects."""

from types import GenericAlias
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    from typing import Generic as Generic
else:

    class Generic:
        """Allows `Future[int]`. The bases of a compiled class must be classes, and typing's is an alias."""

        __slots__ = ()

        def __class_getitem__(cls, item):
            return cls if cls is Generic else GenericAlias(cls, item)


class Address(NamedTuple):
    """Names a future, channel or object in the whole cluster."""

    kind: str
    node: int
    creation: int
    number: int


class Reference:
    """A value that crosses nodes as a name for itself. It hashes by number, so that set order repeats."""

    __slots__ = ()

    # Programs subclass Concurrent, so these two have names that no field of theirs will take.

    def __reference__(self) -> tuple[object, Address]:
        """The node that holds this Python object, be it the original or a proxy, and its address."""
        raise NotImplementedError

    def __proxy_args__(self) -> tuple[Any, ...]:
        """What another node needs to make a proxy, besides the address."""
        return ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Reference):
            return NotImplemented
        return self is other or self.__reference__()[1] == other.__reference__()[1]

    def __hash__(self) -> int:
        return hash(self.__reference__()[1][1:])

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

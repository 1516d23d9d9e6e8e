"""Counting references across nodes, so that what no node holds is freed.

A node that sends a reference pins its own copy. The receiver releases that pin when its stand-in dies, or
at once if it had one already. Pins thus form a tree, and no message can overtake an increment. A cycle
of references through several nodes lives until the run ends.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .waiting import Address, Reference

if TYPE_CHECKING:
    from .node import Node

R = TypeVar("R", bound=Reference)
Peer = tuple[int, int]
"""A node's index and creation."""


class _Known(weakref.ref[Reference]):
    __slots__ = ("address", "lender")
    address: Address
    lender: Peer | None


class References:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._known: dict[Address, _Known] = {}
        self._pins: dict[Address, tuple[Reference, int]] = {}
        self.released: list[tuple[Peer, Address]] = []
        self.sender: Peer = (0, 0)  # of the message being decoded

    def find(self, address: tuple[Any, ...]) -> Any:
        """This node's object for an address, or None if nothing holds it any more."""
        known = self._known.get(cast(Address, address))
        return None if known is None else known()

    def pin(self, reference: Reference) -> None:
        reference = self.localise(reference)
        address = reference.__reference__()[1]
        if self.find(address) is None:
            self._remember(reference, address, None)
        self._pins[address] = reference, self._pins.get(address, (None, 0))[1] + 1

    def unpin(self, addresses: list[Any]) -> None:
        for address in addresses:
            reference, count = self._pins.pop(address)
            if count > 1:
                self._pins[address] = reference, count - 1

    def admit(self, address: Address, create: Callable[..., Reference], args: tuple[Any, ...]) -> Reference:
        """The object for an address that `sender` has pinned for this node."""
        reference: Reference | None = self.find(address)
        if reference is None:
            reference = create(self._node, address, *args)
            self._remember(reference, address, self.sender)
        else:
            self.released.append((self.sender, address))
        return reference

    def localise(self, reference: R) -> R:
        """This node's own handle for a reference, which on `sim` may have come through a shared global."""
        home, address = reference.__reference__()
        if home is self._node:
            return reference
        if home.transport is not self._node.transport:
            raise RuntimeError(f"{reference!r} belongs to an earlier run(); make a new one")
        home.post.references.pin(reference)
        self.sender = home.index, home.creation
        return cast(R, self.admit(address, *reference.__stand_in__()))

    def flush(self) -> None:
        """Tell lenders what has been released. A transport calls this when it suits; it is no operation."""
        released, self.released = self.released, []
        batches: dict[Peer, list[tuple[Any, ...]]] = {}
        for lender, address in released:
            batches.setdefault(lender, []).append(tuple(address))
        for lender, addresses in batches.items():
            if self._node.transport.reachable(*lender):
                self._node.transport.release(self._node, lender[0], addresses)

    def _remember(self, reference: Reference, address: Address, lender: Peer | None) -> None:
        known = _Known(reference, self._died)
        known.address, known.lender = address, lender
        self._known[address] = known

    def _died(self, known: _Known) -> None:
        address = known.address
        if self._known.get(address) is known:
            del self._known[address]
        if known.lender is not None:
            self.released.append((known.lender, address))

"""Counting references across nodes, so that what no node holds is freed.

A node that sends a reference pins its own copy. The receiver releases that pin when its proxy dies, or
at once if it had one already. Pins thus form a tree, and no message can overtake an increment. A cycle
of references through several nodes lives until the run ends.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeVar, cast

from ..kernel.node import Node
from ..kernel.reference import Address, Reference

R = TypeVar("R", bound=Reference)
Peer = tuple[int, int]
"""A node's index and creation."""
Key = tuple[Any, ...]
"""An address, or the plain tuple that it crosses as. The two are equal."""
ProxyMakers = Mapping[str, Callable[..., Reference]]
"""By the kind of address. Each takes the node, the address, and the original's `__proxy_args__()`."""


class _Known(weakref.ref[Reference]):
    __slots__ = ("address", "lender")
    address: Address
    lender: Peer | None


class References:
    def __init__(self, node: Node, proxy_makers: ProxyMakers) -> None:
        self._node = node
        self._proxy_makers = proxy_makers
        self._known: dict[Key, _Known] = {}
        self._pins: dict[Key, tuple[Reference, int]] = {}
        self.released: list[tuple[Peer, Key]] = []
        self.sender: Peer = (0, 0)  # of the message being decoded

    def find(self, address: Key) -> Any:
        """This node's object for an address, or None if nothing holds it any more."""
        known = self._known.get(address)
        return None if known is None else known()

    def pin(self, reference: Reference) -> None:
        home, address = reference.__reference__()
        if home is not self._node:
            reference = self.localise(reference)
        if address in self._pins:
            self._pins[address] = reference, self._pins[address][1] + 1
            return
        if self.find(address) is None:
            self._remember(reference, address, None)
        self._pins[address] = reference, 1

    def unpin(self, addresses: list[Any]) -> None:
        for address in addresses:
            reference, count = self._pins.pop(address)
            if count > 1:
                self._pins[address] = reference, count - 1

    def unpin_all(self) -> None:
        """The run is over, so free what only other nodes held, and with it the files that it has open."""
        self._pins.clear()

    def admit(self, address: Key, args: Sequence[Any]) -> Reference:
        """The object for an address that `sender` has pinned for this node."""
        reference: Reference | None = self.find(address)
        if reference is None:
            address = tuple.__new__(Address, address)  # a named tuple's own constructor is twice as slow
            reference = self._proxy_makers[address.kind](self._node, address, *args)
            self._remember(reference, address, self.sender)
        else:
            self.released.append((self.sender, address))
        return reference

    def localise(self, reference: R) -> R:
        """This node's own handle for a reference, which on `sim` may have come through a shared global."""
        holder, address = reference.__reference__()
        if holder is self._node:
            return reference
        home = cast(Node, holder)
        if home.transport is not self._node.transport:
            raise RuntimeError(f"{reference!r} belongs to an earlier run(); make a new one")
        references_of(home).pin(reference)
        self.sender = home.index, home.creation
        return cast(R, self.admit(address, reference.__proxy_args__()))

    def flush(self) -> None:
        """Tell lenders what has been released. A transport calls this when it suits; it is no operation."""
        released, self.released = self.released, []
        node = self._node
        batches: dict[Peer, list[Key]] = {}
        for lender, address in released:
            batches.setdefault(lender, []).append(tuple(address))
        for (index, creation), addresses in batches.items():
            if node.transport.reachable(index, creation):
                node.transport.release(node, index, addresses)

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


references_of: Callable[[Node], References] = attrgetter("receiver.references")

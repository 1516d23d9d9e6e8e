"""The things that can happen next."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from ...choices import ChoiceKind, Identity


class Choice:
    kind: ChoiceKind = "arrival"
    identity: Identity
    since = 0.0
    """When it could first have happened, if it can now."""

    def words(self) -> str:
        raise NotImplementedError

    def place(self) -> Hashable | None:
        return None

    def happen(self) -> None:
        """For one that the scheduler does not carry out itself."""


class Variant(Choice):
    """One of several ways in which something can turn out, with no time passing."""

    def __init__(self, kind: ChoiceKind, identity: Identity, words: str) -> None:
        self.kind, self.identity, self._words = kind, identity, words

    def words(self) -> str:
        return self._words


Pick = Callable[[Sequence[Choice]], int]
"""Gives the index of the choice to take, of two or more."""

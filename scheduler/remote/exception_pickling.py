"""Pickling an exception by what it stores, with no call of its constructor or its `__setattr__`.

Pickle's own way calls the class with `args`, though a constructor seldom takes what it passed up. It then
assigns the attributes, which a frozen class refuses, and it forgets `__slots__`.
"""

import copyreg
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

from ..exception_state import attributes_of

_GROUP = vars(BaseExceptionGroup)
_NOT_COPIED = _GROUP["message"], _GROUP["exceptions"], vars(AttributeError)["obj"]
"""The first two are given to `__new__`. The last is any object at all, kept only for a suggestion."""

Slots = dict[tuple[int, str], Any]
"""Values by the place of their class in the MRO, and their name."""


def pickles_itself(kind: type[BaseException]) -> bool:
    """Whether the class, or `copyreg`, says how to pickle it."""
    return kind in copyreg.dispatch_table or any(
        base.__module__ != "builtins" and not {"__reduce__", "__reduce_ex__"}.isdisjoint(vars(base))
        for base in kind.__mro__
    )


def reduce_exception(
    error: BaseException, wrap: Callable[[BaseException], Any] = lambda member: member
) -> tuple[Any, ...]:
    """What `__reduce__` would return. Each member of a group is pickled as `wrap(member)`."""
    kind, slots, attributes = type(error), dict(_slots(error)), dict(attributes_of(error))
    args_slot = kind.__mro__.index(BaseException), "args"
    given = () if _allocator(kind).__module__ == "builtins" else slots[args_slot]
    if isinstance(error, BaseExceptionGroup):
        members = _GROUP["exceptions"].__get__(error)
        wrapped = [wrap(member) for member in members]
        given = _GROUP["message"].__get__(error), wrapped
        slots[args_slot] = tuple(
            type(arg)(wrapped) if _holds_just(arg, members) else arg for arg in slots[args_slot]
        )
    return _allocate, (kind, given), (slots, attributes), None, None, _fill


def _slots(error: BaseException) -> Iterator[tuple[tuple[int, str], Any]]:
    for place, base in enumerate(type(error).__mro__):
        built_in = base.__module__ == "builtins"
        for name, slot in vars(base).items() if built_in or "__slots__" in vars(base) else ():
            if type(slot) not in (MemberDescriptorType, GetSetDescriptorType) or name.startswith("__"):
                continue
            try:
                value = slot.__get__(error)
            except AttributeError:
                continue
            # A built-in slot that is empty reads as None, and `OSError` prints one that is set to None.
            if slot not in _NOT_COPIED and not (built_in and value is None):
                yield (place, name), value


def _holds_just(value: Any, members: tuple[BaseException, ...]) -> bool:
    return type(value) in (list, tuple) and list(map(id, value)) == list(map(id, members))


def _allocator(kind: Any) -> Any:
    """The nearest base whose `__new__` is written in C."""
    while type(vars(kind).get("__new__")) is not BuiltinFunctionType:
        kind = kind.__base__
    return kind


def _allocate(kind: type[BaseException], args: tuple[Any, ...]) -> Any:
    return _allocator(kind).__new__(kind, *args)


def _fill(error: BaseException, state: tuple[Slots, dict[str, Any]]) -> None:
    slots, attributes = state
    for (place, name), value in slots.items():
        vars(type(error).__mro__[place])[name].__set__(error, value)
    attributes_of(error).update(attributes)

"""Exceptions that end a thread and cross nodes."""

import dataclasses
import json
import traceback

import pytest
from runtime_kit import down, echo, everywhere

from stackthreads import Channel, future, receive, reply, sleep, spawn, touch
from stackthreads.scheduler import events, hooks
from stackthreads.scheduler.errors import RemoteError


class Refused(Exception):
    def __init__(self, who, *, why):
        super().__init__(f"{who} refused")
        self.why = why


@everywhere
async def test_an_exception_crosses_with_its_fields_and_traceback():
    def refuse():
        raise Refused("the bank", why=404)

    async def relay():
        await touch(future(refuse, on=2))

    with pytest.raises(Refused, match="the bank refused") as caught:
        await touch(future(relay, on=1))
    text = "".join(traceback.format_exception(caught.value))
    assert caught.value.why == 404 and "in refuse" in text and "in relay" in text


@everywhere
async def test_an_exception_that_cannot_cross_keeps_its_text():
    def unpicklable():
        raise ValueError("held", (number for number in ()))

    def unknown():
        class Strange(Exception):
            pass

        raise Strange("held")

    for function in unpicklable, unknown:
        with pytest.raises(Exception, match="held") as caught:
            await touch(future(function, on=1))
        assert f"in {function.__name__}" in caught.value.__notes__[0]


@dataclasses.dataclass(frozen=True)
class Frozen(Exception):
    key: object


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenSlotted(Exception):
    key: object


class Keyed(Exception):
    def __init__(self, *, key):
        object.__setattr__(self, "key", key)


class Slotted(Keyed):
    __slots__ = ("key", "never_set")


class OddNew(Keyed):
    def __new__(cls, *, key):
        return super().__new__(cls)


def refuse(*args):
    raise LookupError("this class refuses")


class Sealed(Keyed):
    __setattr__ = __delattr__ = __setstate__ = add_note = with_traceback = refuse


class Incomparable(Keyed):
    __eq__ = __hash__ = __bool__ = refuse


class Empty(Keyed):
    def __len__(self):
        return 0


class Unprintable(Keyed):
    __str__ = __repr__ = refuse


class Lookup(Keyed):
    __getattr__ = refuse


class Unreducible(Keyed):
    __reduce__ = refuse


class ReducesWrongly(Keyed):
    def __reduce__(self):
        return type(self), ("too", "many")


class ReducesToText(Keyed):
    def __reduce_ex__(self, protocol):
        return str, ("no exception",)


class OfTwoKinds(Keyed, OSError):
    pass


class NotAnException(BaseException):
    __init__ = Keyed.__init__


class Noted(Keyed):
    def __init__(self, *, key):
        self.key, self.__notes__ = key, ("a tuple",)


class Group(ExceptionGroup):
    def __new__(cls, *, key):
        return super().__new__(cls, "several", [Frozen(1), ReducesWrongly(key=2)])

    __init__, __setattr__ = Keyed.__init__, refuse


ODD = [
    Frozen, FrozenSlotted, Keyed, Slotted, OddNew, Sealed, Incomparable, Empty, Unprintable, Lookup,
    Unreducible, ReducesWrongly, ReducesToText, OfTwoKinds, NotAnException, Noted, Group,
]  # fmt: skip


def throw(kind, key=3):
    raise kind(key=key)


async def throw_later(kind):
    await sleep(0)
    throw(kind)


async def failure_of(source):
    try:
        await touch(source)
    except BaseException as error:
        return error


def summary(error):
    return type(error), error.key


@everywhere
async def test_any_class_of_exception_reaches_a_toucher_and_a_monitor():
    for kind in ODD:
        for on in 0, 1:
            assert summary(await failure_of(future(throw, kind, on=on))) == (kind, 3)
            far = future(touch, future(throw_later, kind, on=on), on=2)
            assert summary(await failure_of(far)) == (kind, 3)
            spawn(throw, kind, on=on, monitor=True)
            assert summary((await down()).error) == (kind, 3)


async def linked_to_a_failure(kind, on):
    spawn(throw_later, kind, on=on, link=True)
    await receive()


@everywhere(without=["seeds"])
def test_run_raises_any_class_of_exception(run):
    for kind in ODD:
        for program in (
            lambda kind: throw(kind),
            lambda kind: future(throw, kind, on=1).pid,
            lambda kind: spawn(throw, kind, on=1),
            lambda kind: linked_to_a_failure(kind, 1),
        ):
            try:
                with hooks.listening(id, events.Fatal):
                    run(program, kind)
            except BaseException as error:
                found = summary(error)
            else:
                found = None
            assert found == (kind, 3)


@everywhere
async def test_built_in_exceptions_keep_what_they_store_outside_their_args():
    for function, argument, names in (
        (open, "/no/such/file", ["errno", "filename", "filename2"]),
        (bytes.decode, b"a\xff", ["start", "reason", "object"]),
        (__import__, "no_such_module", ["name"]),
        (eval, "1 +* 2", ["lineno", "offset", "text"]),
        (json.loads, "[1,", ["pos", "doc"]),
    ):
        here, there = [await failure_of(future(function, argument, on=on)) for on in (0, 1)]
        assert (type(there), str(there), there.args) == (type(here), str(here), here.args)
        assert [getattr(there, name) for name in names] == [getattr(here, name) for name in names]


@everywhere
async def test_a_group_loses_only_the_member_that_cannot_cross():
    def fail_thrice():
        inner = ExceptionGroup("inner", [Unreducible(key=2), ValueError(number for number in ())])
        raise ExceptionGroup("outer", [Frozen(1), inner])

    group = await failure_of(future(fail_thrice, on=1))
    first, (second, third) = group.exceptions[0], group.exceptions[1].exceptions
    assert (group.message, summary(first), summary(second)) == ("outer", (Frozen, 1), (Unreducible, 2))
    assert type(third) is RemoteError and "ValueError" in str(third)


@everywhere
async def test_an_exception_crosses_as_a_value_and_carries_references():
    for kind in Frozen, FrozenSlotted, Slotted, OddNew, Sealed:
        assert summary(await touch(future(echo, kind(key=3), on=1))) == (kind, 3)
    for kind in Frozen, ReducesWrongly, Group:
        channel = Channel()
        reply((await failure_of(future(throw, kind, channel, on=1))).key, "back")
        assert await touch(channel) == "back"

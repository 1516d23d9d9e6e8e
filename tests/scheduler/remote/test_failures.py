"""Exceptions that end a thread and cross nodes."""

import traceback

import pytest
from runtime_kit import everywhere

from stackthreads import future, touch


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

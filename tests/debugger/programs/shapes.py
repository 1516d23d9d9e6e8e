import contextlib
import json

LIMIT = 3


def numbers():
    yield 1  # @yield1
    yield 2  # @yield2


def guarded():
    with contextlib.nullcontext():  # @with
        try:  # @try
            return len("x")  # @return
        finally:
            done = True  # noqa: F841  # @finally


def fails():
    raise KeyError("lost")  # @raise


def fact(n):
    if n < 2:  # @test
        return 1
    return n * fact(n - 1)  # @recurse


def main():
    table = dict(  # @long
        a=1,  # @continuation
        b=[n * n for n in range(LIMIT)],
    )
    # a comment  # @comment
    for item in numbers():  # @for
        table["a"] += item  # @body
    # fmt: off
    for turn in range(2): table["a"] += turn  # noqa: E701  # @short_for
    # fmt: on
    count = 0  # @count
    while count < 2:  # @while
        count += 1  # @bump
    while True:  # @forever
        count -= 1  # @drop
        if not count:  # @empty
            break  # @break
    guarded()  # @guarded
    try:
        fails()  # @fails
    except KeyError:  # @except
        count = fact(3)  # @fact
    text = json.dumps(table)  # @library
    print(text, count)  # @last


main()  # @main

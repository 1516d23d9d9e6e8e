"""Fork and join: every future runs at once, on top of its creator.

Press `s` and watch the threads pile up on the one stack. None of them ever blocks, so the heap stays
empty, and a future costs little more than a call. `n` skips a future, and `finish` shows a result.
"""

from stackthreads import future, run, touch


async def fib(n: int) -> int:
    if n < 2:
        return n
    left = future(fib, n - 1)
    right = future(fib, n - 2)
    return await touch(left) + await touch(right)


async def main() -> None:
    print(await fib(10))


if __name__ == "__main__":
    run(main)

"""`breakpoint()` stops in stdb, on any node.

`continue`, and look at `word`. `backtrace` goes on to where the thread was created. Assign with
`word = "changed"`, and continue to see the result.
"""

from stackthreads import future, run, touch


async def shout(word: str) -> str:
    breakpoint()
    return word.upper()


async def main() -> None:
    print(await touch(future(shout, "hello", on=1)))


if __name__ == "__main__":
    run(main, nodes=2)

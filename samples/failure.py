"""A failure on another node, in a future that nobody touches.

No failure is silent. `continue` stops at the frame that raised, once it is known that nobody will touch the
future: try `info locals` and `backtrace`. `catch throw` and `run` stop as it is raised.
"""

from stackthreads import future, run, touch


async def mean(numbers: list[int]) -> float:
    total = sum(numbers)
    return total / len(numbers)


async def main() -> None:
    means = [future(mean, numbers, on=1) for numbers in ([1, 2, 3], [])]
    print(await touch(means[0]))


if __name__ == "__main__":
    run(main, nodes=2)

"""A computation that never meets the world: `computation.py TURNS`."""

import sys


def work(turns: int) -> int:
    total = 0
    for number in range(turns):
        total += number % 7
    return total  # done


work(int(sys.argv[1]))

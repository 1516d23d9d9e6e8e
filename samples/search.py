"""A parallel search, for the ways to place N queens, that gains from a second core.

Time `python search.py 12 1` against `python search.py 12 2`: the arguments are the board's size and the
number of nodes. Under stdb, `break solve` stops on each node in turn.
"""

import sys

from stackthreads import future, node_count, run, touch


def count(size: int, columns: int, left: int, right: int) -> int:
    """The ways to fill the remaining rows. Each bit marks a column of the next row that is under attack."""
    full = (1 << size) - 1
    if columns == full:
        return 1
    ways, free = 0, full & ~(columns | left | right)
    while free:
        queen = free & -free
        free ^= queen
        ways += count(size, columns | queen, (left | queen) << 1, (right | queen) >> 1)
    return ways


def solve(size: int, column: int) -> int:
    queen = 1 << column
    return count(size, queen, queen << 1, queen >> 1)


async def main(size: int) -> int:
    nodes = node_count()
    # Remote tasks go first: a local future runs at once, and would keep the others from being sent.
    columns = sorted(range(size), key=lambda column: column % nodes == 0)
    tasks = [future(solve, size, column, on=column % nodes) for column in columns]
    return sum([await touch(task) for task in tasks])


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 9
    nodes = int(sys.argv[2]) if len(sys.argv) > 2 else 2
    print(f"{size} queens: {run(main, size, nodes=nodes, transport='process')} ways")

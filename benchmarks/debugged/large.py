"""Usage: THREADS ITEMS FUTURES. Loops with that many blocked threads, items and past futures."""

import os
import sys

from stackthreads import Channel, future, run, touch


async def wait(gate):
    return await touch(gate)


def echo(value):
    return value


async def main(threads, items, futures):
    waiting = [future(wait, Channel()) for _ in range(threads)]
    numbers = list(range(items))
    for number in range(futures):
        await touch(future(echo, number))  # fork
    count = len(waiting) + len(numbers)
    while True:
        count += 1  # loop


process_group = os.getpgrp()
run(main, *map(int, sys.argv[1:]))

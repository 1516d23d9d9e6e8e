"""Usage: THREADS. Prints the seconds that it takes to start so many threads, each of which blocks."""

import os
import sys
import time

from stackthreads import Channel, future, run, touch


async def wait(gate):
    return await touch(gate)


async def main(threads):
    began = time.perf_counter()
    waiting = [future(wait, Channel()) for _ in range(threads)]
    print("seconds:", time.perf_counter() - began, "for", len(waiting), flush=True)
    os._exit(0)  # to kill them all would take as long again


run(main, int(sys.argv[1]))

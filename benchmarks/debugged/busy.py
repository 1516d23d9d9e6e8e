"""Usage: KINDS SIZE... Prints the best seconds of each kind of work at each size, as JSON."""

import json
import sys
import time

from stackthreads import Channel, future, reply, run, touch


def never_called():
    return None  # elsewhere


class Box:
    limit = 0


def add(total, number):
    if number < 0:
        return None  # within
    return total + number


def calls(size):
    total = 0
    for number in range(size):
        total = add(total, number)
    return total


def loops(size, box=Box):
    total = 0
    for number in range(size):
        if number < 0:
            return None  # within
        total += number  # condition
    return total


async def child(number):
    if number < 0:
        return None  # within
    return number


async def parent(size):
    total = 0
    for number in range(size):
        total += await touch(future(child, number))
    return total


def futures(size):
    return run(parent, size)


async def echo(requests, answers):
    while True:
        reply(answers, await touch(requests))


async def ask(size):
    requests, answers, total = Channel(), Channel(), 0
    future(echo, requests, answers)
    for number in range(size):
        reply(requests, number)
        total += await touch(answers)
    return total


def trips(size):
    return run(ask, size)


def seconds(work, size):
    start = time.perf_counter()
    assert work(size) == size * (size - 1) // 2
    return time.perf_counter() - start


def best(work, size):
    """Of five runs, or of as many as begin within a third of a second."""
    times = []
    while len(times) < 5 and sum(times) < 0.3:
        times.append(seconds(work, size))
    return min(times)


kinds, *sizes = sys.argv[1:]
print("times:", json.dumps({k: [best(globals()[k], int(n)) for n in sizes] for k in kinds.split(",")}))
if not sizes:
    for _ in range(0):  # on a loop of the script
        pass

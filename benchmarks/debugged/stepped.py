"""Usage: SIZE. A loop to step through, and long calls to step over."""

import sys


class Box:
    value = 0


def add(total, number):
    return total + number


def long_call(size):
    total = 0  # callee
    for number in range(size):
        total = add(total, number)
    return total


def main(size):
    box = Box()  # first
    long_call(size)  # over
    long_call(size)  # finished
    long_call(size)  # watched
    box.value = 1
    count = 0
    while True:
        count += 1  # loop


main(int(sys.argv[1]))

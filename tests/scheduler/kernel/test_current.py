"""Runs in several OS threads."""

import contextlib
import sys
import threading

from runtime_kit import echo

from stackthreads import Channel, future, reply, run, spawn, touch
from stackthreads.scheduler.errors import NoRuntime


@contextlib.contextmanager
def raised_once():
    """So that no run changes the limit as it begins or ends."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def test_runs_in_several_os_threads_keep_apart_and_leave_the_recursion_limit_alone():
    async def server(requests, answers):
        while True:
            reply(answers, await touch(requests))

    async def main(start):
        requests, answers = Channel(), Channel()
        spawn(server, requests, answers)
        for number in range(start, start + 20_000):
            reply(requests, number)
            assert await touch(answers) == number
            limits.add(sys.getrecursionlimit())
        finished.append(start)

    limits, finished, interval = set(), [], sys.getswitchinterval()
    threads = [threading.Thread(target=run, args=(main, start)) for start in (0, 10**6)]
    sys.setswitchinterval(1e-5)
    try:
        with raised_once():
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(finished) == 2 and limits == {5000}


def test_another_os_thread_cannot_operate_on_a_run():
    def meddle(channel):
        for operation in (lambda: reply(channel, 1), lambda: future(echo, 1), Channel):
            try:
                operation()
            except NoRuntime:
                refused.append(operation)

    async def main():
        thread = threading.Thread(target=meddle, args=[Channel()])
        thread.start()
        thread.join()

    refused = []
    run(main)
    assert len(refused) == 3

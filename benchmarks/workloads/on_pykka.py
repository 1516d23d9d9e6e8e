"""The exclusive method on Pykka. An actor takes one message at a time, so it needs no lock and no yield."""

from pykka import ThreadingActor, get_all

from . import CLIENTS


def run(main, size):
    return main(size)


class Counter(ThreadingActor):
    count = 0

    def on_receive(self, message):
        self.count += 1
        return self.count


def contended(calls):
    counter, counts = Counter.start(), [0]
    for _ in range(calls // CLIENTS):
        counts = get_all([counter.ask("add", block=False) for _ in range(CLIENTS)])
    counter.stop()
    return counts[-1]

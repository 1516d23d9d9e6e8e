"""overtaking.py, cured: wait for the write to end before telling anybody of it.

    stdb explore overtaking_fixed.py

It finds no failure.
"""

from stackthreads import Concurrent, new, run, spawn

RELAYS = 100


class Store(Concurrent):
    def __init__(self) -> None:
        self.values: dict[str, int] = {}

    async def write(self, key: str, value: int) -> None:
        self.values[key] = value

    async def read(self, key: str) -> None:
        assert key in self.values, f"{key!r} was read before it was written"
        print(key, "is", self.values[key])


def relay(store: Store, key: str, left: int) -> None:
    if left:
        spawn(relay, store, key, left - 1, on=2 + left % 2)
    else:
        spawn(store.read, key)


async def main() -> None:
    store = await new(Store, on=1)
    await store.write("answer", 42)
    relay(store, "answer", RELAYS)


if __name__ == "__main__":
    run(main, nodes=4)

"""check_then_create.py, cured: one exclusive method both checks and creates.

    stdb explore check_then_create_fixed.py

It finds no failure.
"""

from stackthreads import Concurrent, exclusive, future, run, sleep, touch


class Registry(Concurrent):
    def __init__(self) -> None:
        self.owners: dict[str, str] = {}

    @exclusive
    async def create(self, name: str, owner: str) -> bool:
        if name in self.owners:
            return False
        self.owners[name] = owner
        return True


async def client(registry: Registry, me: str, arrives: float) -> bool:
    await sleep(arrives)
    return await registry.create("admin", me)


async def main() -> None:
    registry = Registry()
    claims = [future(client, registry, "early", 0.01, on=1), future(client, registry, "late", 0.05, on=2)]
    winners = sum([await touch(claim) for claim in claims])
    assert winners == 1, f"{winners} clients think that they own the name"
    print(registry.owners)


if __name__ == "__main__":
    run(main, nodes=3)

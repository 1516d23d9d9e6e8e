"""Check, then create: two clients both find that a name is free, and both take it.

Each method is exclusive, but the pair of calls is not. A plain run passes, because one client comes later.

    stdb explore check_then_create.py

It names what had to be late. The cure is in check_then_create_fixed.py.
"""

from stackthreads import Concurrent, exclusive, future, run, sleep, touch


class Registry(Concurrent):
    def __init__(self) -> None:
        self.owners: dict[str, str] = {}

    @exclusive
    async def exists(self, name: str) -> bool:
        return name in self.owners

    @exclusive
    async def create(self, name: str, owner: str) -> None:
        self.owners[name] = owner


async def client(registry: Registry, me: str, arrives: float) -> bool:
    await sleep(arrives)
    if await registry.exists("admin"):
        return False
    await registry.create("admin", me)
    return True


async def main() -> None:
    registry = Registry()
    claims = [future(client, registry, "early", 0.01, on=1), future(client, registry, "late", 0.05, on=2)]
    winners = sum([await touch(claim) for claim in claims])
    assert winners == 1, f"{winners} clients think that they own the name"
    print(registry.owners)


if __name__ == "__main__":
    run(main, nodes=3)

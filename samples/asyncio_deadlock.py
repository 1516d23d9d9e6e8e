"""Two asyncio tasks take two locks in opposite orders.

The heartbeat keeps the event loop busy, so the program would only seem to hang. `continue` stops as the cycle
closes, and says which task holds each lock, and since which line. Try `why rent` and `thread refund`.
"""

import asyncio


class Account:
    def __init__(self, balance: int) -> None:
        self.balance = balance
        self.lock = asyncio.Lock()


async def transfer(source: Account, target: Account, amount: int) -> None:
    async with source.lock:
        await asyncio.sleep(0.01)  # a fraud check
        async with target.lock:
            source.balance -= amount
            target.balance += amount


async def heartbeat() -> None:
    while True:
        await asyncio.sleep(1)


async def main() -> None:
    tenant, landlord = Account(100), Account(100)
    beating = asyncio.create_task(heartbeat(), name="heartbeat")
    async with asyncio.TaskGroup() as group:
        group.create_task(transfer(tenant, landlord, 30), name="rent")
        group.create_task(transfer(landlord, tenant, 5), name="refund")
    beating.cancel()
    print(tenant.balance, landlord.balance)


if __name__ == "__main__":
    asyncio.run(main())

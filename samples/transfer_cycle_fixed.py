"""transfer_cycle.py, cured: no account is held while another is called.

    stdb explore transfer_cycle_fixed.py

It finds no failure.
"""

from stackthreads import Concurrent, exclusive, future, new, run, sleep, touch


class Account(Concurrent):
    def __init__(self) -> None:
        self.balance = 100

    @exclusive
    async def deposit(self, amount: int) -> None:
        self.balance += amount

    @exclusive
    async def withdraw(self, amount: int) -> None:
        self.balance -= amount

    async def transfer(self, to: "Account", amount: int) -> None:
        await self.withdraw(amount)
        await to.deposit(amount)


async def main() -> None:
    accounts = [await new(Account, on=node) for node in (1, 2, 3)]
    transfers = []
    for index, account in enumerate(accounts):
        transfers.append(future(account.transfer, accounts[(index + 1) % 3], 10))
        await sleep(0.01)
    for transfer in transfers:
        await touch(transfer)
    print("all transfers are done")


if __name__ == "__main__":
    run(main, nodes=4)

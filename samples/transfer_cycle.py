"""A transfer cycle: each account holds itself while it calls the next, and three of them deadlock.

A plain run passes, because each transfer ends before the next begins.

    stdb explore transfer_cycle.py

Run the command that it prints, and ask `why`. The cure is in transfer_cycle_fixed.py.
"""

from stackthreads import Concurrent, exclusive, future, new, run, sleep, touch


class Account(Concurrent):
    def __init__(self) -> None:
        self.balance = 100

    @exclusive
    async def deposit(self, amount: int) -> None:
        self.balance += amount

    @exclusive
    async def transfer(self, to: "Account", amount: int) -> None:
        self.balance -= amount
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

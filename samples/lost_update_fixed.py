"""lost_update.py, cured: an @exclusive method keeps its object also while it blocks.

    stdb explore lost_update_fixed.py

It finds no failure.
"""

from stackthreads import Concurrent, exclusive, future, run, sleep, touch


class Account(Concurrent):
    def __init__(self) -> None:
        self.balance = 0

    @exclusive
    async def deposit(self, amount: int) -> None:
        balance = self.balance
        await sleep(0.01)  # write the audit log
        self.balance = balance + amount


async def customer(account: Account, arrives: float, amount: int) -> None:
    await sleep(arrives)
    await account.deposit(amount)


async def main() -> None:
    account = Account()
    for visit in [future(customer, account, 0.01, 10), future(customer, account, 0.05, 20)]:
        await touch(visit)
    assert account.balance == 30, f"the balance is {account.balance}"
    print("balance", account.balance)


if __name__ == "__main__":
    run(main)

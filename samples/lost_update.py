"""A lost update on one node: two threads read a balance, block, and write it back.

A plain run passes, because the second deposit begins after the first has ended. Nothing makes it so but
the timers, and a timer can be late.

    stdb explore lost_update.py

Run the command that it prints, and look at `account.balance`. The cure is in lost_update_fixed.py.
"""

from stackthreads import Concurrent, future, run, sleep, touch


class Account(Concurrent):
    def __init__(self) -> None:
        self.balance = 0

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

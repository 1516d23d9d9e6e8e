"""A bank account whose exclusive methods run one at a time, and a cash machine on another node.

Press `s` again and again, and watch the stack, heap and queues of both nodes:
- The withdrawal starts on top of main. It blocks on its channel, holding the account, and spills to the heap.
- A request goes to node 1, whose cash machine calls back with a deposit.
- The account is busy, so the deposit is queued at its first line. `why` tells who waits for whom.
- The reply wakes the withdrawal on top of main, and its end runs the queued deposit.
Then run it again and press `n`, which stays with main.
"""

from stackthreads import Channel, Concurrent, exclusive, future, reply, run, sleep, touch


class Account(Concurrent):
    def __init__(self, balance: int) -> None:
        self.balance = balance

    @exclusive
    async def deposit(self, amount: int) -> int:
        self.balance += amount
        return self.balance

    @exclusive
    async def withdraw(self, amount: int, approvals: Channel[bool]) -> int:
        if await touch(approvals):
            self.balance -= amount
        return self.balance


async def cash_machine(account: Account, amount: int) -> int:
    return await account.deposit(amount)


async def main() -> None:
    account, approvals = Account(100), Channel[bool]()
    withdrawal = future(account.withdraw, 30, approvals)
    deposit = future(cash_machine, account, 5, on=1)
    await sleep(0.01)  # the manager thinks it over
    reply(approvals, True)
    print("after the withdrawal:", await touch(withdrawal))
    print("after the deposit:", await touch(deposit))


if __name__ == "__main__":
    run(main, nodes=2)

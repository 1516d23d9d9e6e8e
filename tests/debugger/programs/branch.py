from stackthreads import Channel, Concurrent, exclusive, future, new, reply, run, touch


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


async def teller(requests: Channel[int], approvals: Channel[bool]) -> None:
    amount = await touch(requests)
    reply(approvals, amount <= 50)


async def main() -> None:
    requests, approvals = Channel[int](), Channel[bool]()
    future(teller, requests, approvals)
    account = await new(Account, 100, on=1)
    withdrawal = future(account.withdraw, 30, approvals)
    deposit = future(account.deposit, 5)  # @deposit
    reply(requests, 30)
    print("after the withdrawal:", await touch(withdrawal))
    print("after the deposit:", await touch(deposit))


if __name__ == "__main__":
    run(main, nodes=2)

import pytest

SHOP = """
from stackthreads import Channel, Concurrent, exclusive, future, new, reply, run, touch


class Till(Concurrent):
    def __init__(self):
        self.cash = 100

    @exclusive
    async def pay(self, amount, approval):
        await touch(approval)  # till waits
        self.cash += amount
        return self.cash


async def clerk(bell):
    order = await touch(bell)  # clerk waits
    return order * 2  # clerk woke


async def main():
    bell = Channel()  # first
    served = future(clerk, bell)  # local future
    reply(bell, 21)  # ring
    answer = await touch(served)  # served
    till = await new(Till, on=1)  # remote
    approval = Channel()
    payments = [future(till.pay, amount, approval) for amount in (5, 7)]
    reply(approval, True)  # approve
    reply(approval, True)
    for payment in payments:
        print("cash", await touch(payment))  # report


run(main, nodes=2)
"""


@pytest.fixture
def shop(write):
    return write(SHOP, "shop.py")


@pytest.fixture(autouse=True)
def default_colours(monkeypatch):
    for name in "NO_COLOR", "TEXTUAL_THEME", "COLORFGBG":
        monkeypatch.delenv(name, raising=False)

"""A channel of credits holds a fast producer back to the pace of its consumer.

`reply` never blocks, so the producer takes a credit for each item, and the consumer gives one back. Under
stdb, `break consume` and watch `info queues`: never more than WINDOW items wait. Then raise WINDOW.
"""

from stackthreads import Channel, future, reply, run, sleep, touch

WINDOW = 3
ITEMS = 8


async def produce(items: Channel[int], credits: Channel[int]) -> int:
    """Return how far ahead of the consumer it ever got. A credit says how many items are consumed."""
    lead = 0
    for item in range(1, ITEMS + 1):
        lead = max(lead, item - await touch(credits))
        reply(items, item)
    return lead


async def consume(items: Channel[int], credits: Channel[int]) -> None:
    for _ in range(ITEMS):
        item = await touch(items)
        await sleep(0.01)
        print(f"consumed {item}")
        reply(credits, item)


async def main() -> None:
    items, credits = Channel[int](), Channel[int]()
    for _ in range(WINDOW):
        reply(credits, 0)
    producer = future(produce, items, credits, on=1)
    await consume(items, credits)
    print(f"the producer was at most {await touch(producer)} ahead")


if __name__ == "__main__":
    run(main, nodes=2)

"""What a seed means."""

import pytest
from runtime_kit import echo

from stackthreads import (
    Channel,
    NodeDown,
    Timeout,
    future,
    receive,
    reply,
    run,
    sleep,
    spawn,
    stop_node,
    touch,
)
from stackthreads.scheduler import settings


def test_a_seed_repeats_its_schedule_and_seeds_differ():
    async def main():
        channel = Channel()
        for number in range(6):
            future(reply, channel, number, on=1 + number % 3)
        return tuple([await touch(channel) for _ in range(6)]), future(echo, 0).pid

    schedules = [run(main, nodes=4, seed=seed) for seed in range(20)]
    assert schedules == [run(main, nodes=4, seed=seed) for seed in range(20)]
    assert len(set(schedules)) > 5


async def eventful(log):
    """Every kind of choice: deliveries, timers, ready threads, proxies, and the news of a lost node."""

    async def worker(name, source):
        await sleep(0)
        try:
            log.append(f"{name}{await touch(source, timeout=0.05)}")
        except (Timeout, NodeDown) as error:
            log.append(f"{name}{type(error).__name__[0]}")

    near, far = Channel(), await touch(future(Channel, on=2))
    spawn(receive, on=2, monitor=True)
    for name, source in ("a", near), ("b", far), ("c", far), ("d", future(receive, on=2)):
        future(worker, name, source)
    spawn(sleep, 0.01, on=1)
    for number in range(2):
        future(reply, (near, far)[number], number, on=1)
    await sleep(0.02)
    stop_node(2)
    log.append((await receive()).reason[0])


MEANINGS = {
    None: "a0 b1 n cN dN",
    0: "b1 a0 cN dN n",
    1: "a0 b1 cT dT n",
    2: "a0 c1 bT dT n",
    3: "a0 c1 bT n dN",
    4: "a0 c1 bT dT n",
    5: "a0 c1 dT bT n",
    6: "b1 a0 cT dT n",
    7: "a0 b1 cN dN n",
    8: "a0 b1 cT n dN",
}
"""Users keep seeds and schedule files, so these must never change."""


@pytest.mark.parametrize("seed", MEANINGS)
def test_a_seed_keeps_its_meaning(seed):
    with settings.overriding(settings.Overrides(real_waits=False)):
        run(eventful, log := [], nodes=3, seed=seed)
    assert " ".join(log) == MEANINGS[seed]

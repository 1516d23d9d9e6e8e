"""What a seed means."""

import gc
import weakref

import greenlet
import pytest
from runtime_kit import echo

from stackthreads import (
    Channel,
    NodeDown,
    Timeout,
    future,
    now,
    poll,
    receive,
    reply,
    run,
    sleep,
    spawn,
    stop_node,
    touch,
)
from stackthreads.scheduler import control, settings, view
from stackthreads.scheduler.choices import Chooser
from stackthreads.scheduler.errors import StepLimit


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


class Procrastinator:
    def choose(self, options):
        return next((index for index, option in enumerate(options) if option.kind == "run"), 0)


def steered(main, chooser):
    with settings.overriding(settings.Overrides(chooser=chooser, real_waits=False)):
        return run(main, nodes=2)


def test_a_policy_can_hold_a_message_back_only_for_the_longest_delay():
    async def main():
        answer = future(now, on=1)
        while now() < 0.05:
            poll()
        return await touch(answer)

    chooser = Chooser(Procrastinator())
    chooser.max_delay = 0.01
    assert 0.01 <= steered(main, chooser) < 0.011


def test_a_run_past_its_step_limit_fails():
    def main():
        for _ in range(1000):
            poll()

    with pytest.raises(StepLimit, match="100 steps"):
        steered(main, Chooser(Procrastinator(), step_limit=100))


def test_a_search_reuses_greenlets_and_they_keep_nothing_of_their_last_run():
    def main():
        return greenlet.getcurrent(), weakref.ref(view.running_node().transport)

    (first, _), (second, _), (third, transport) = [steered(main, Chooser(Procrastinator())) for _ in range(3)]
    gc.collect()
    assert third in (first, second) and transport() is None


def test_a_tool_can_have_the_clock_jump_without_waiting():
    async def main():
        control.skip_waits(view.running_node(), True)
        await sleep(1e6)
        return now()

    assert run(main) >= 1e6

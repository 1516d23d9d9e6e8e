"""What a seed means."""

from runtime_kit import echo

from stackthreads import Channel, future, reply, run, touch


def test_a_seed_repeats_its_schedule_and_seeds_differ():
    async def main():
        channel = Channel()
        for number in range(6):
            future(reply, channel, number, on=1 + number % 3)
        return tuple([await touch(channel) for _ in range(6)]), future(echo, 0).pid

    schedules = [run(main, nodes=4, seed=seed) for seed in range(20)]
    assert schedules == [run(main, nodes=4, seed=seed) for seed in range(20)]
    assert len(set(schedules)) > 5

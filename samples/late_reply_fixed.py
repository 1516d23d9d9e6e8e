"""late_reply.py, cured: each request has its own channel, so a late reply reaches nobody.

    stdb explore late_reply_fixed.py

It finds no failure.
"""

from stackthreads import Channel, Timeout, reply, run, spawn, touch


def square(number: int, answers: Channel[int]) -> None:
    reply(answers, number * number)


async def main() -> None:
    for number in (2, 3, 4):
        answers: Channel[int] = Channel()
        spawn(square, number, answers, on=1)
        try:
            answer = await touch(answers, timeout=0.05)
        except Timeout:
            print(f"gave up on {number}")
            continue
        assert answer == number * number, f"{number} squared is not {answer}"
        print(f"{number} squared is {answer}")


if __name__ == "__main__":
    run(main, nodes=2)

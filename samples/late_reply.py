"""A late reply: after a timeout, the answer to one request is taken for the answer to the next.

A plain run passes, because no reply is late.

    stdb explore late_reply.py

It delays a message until the timeout wins. The cure is in late_reply_fixed.py.
"""

from stackthreads import Channel, Timeout, reply, run, spawn, touch


def square(number: int, answers: Channel[int]) -> None:
    reply(answers, number * number)


async def main() -> None:
    answers: Channel[int] = Channel()
    for number in (2, 3, 4):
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

"""A touch that blocks, and the reply that wakes it.

Step into the greeter. At its touch, `s` follows the processor to the thread beneath, and the greeter's
frame spills to the heap. At the reply, `s` follows it back on top of main. Run again and press `n` at the
touch: that stays with the greeter until it has its value.
"""

from stackthreads import Channel, future, reply, run, touch


async def greeter(names: Channel[str]) -> str:
    name = await touch(names)
    return f"hello, {name}"


async def main() -> None:
    names = Channel[str]()
    greeting = future(greeter, names)
    reply(names, "world")
    print(await touch(greeting))


if __name__ == "__main__":
    run(main)

from stackthreads import Channel, future, receive, reply, run, send, sleep, spawn, touch


def double(number):
    return number * 2  # @double


async def adder(left, right):
    total = left + right  # @add
    return total  # @added


async def fetch(orders):
    order = await touch(orders)  # @fetch
    return order  # @fetched


async def cook(orders):
    order = await fetch(orders)  # @cook
    meal = double(order)  # @cooking
    return meal  # @cooked


async def listener():
    letter = await receive()  # @listen
    print(letter)  # @heard


async def main():
    orders = Channel()  # @first
    quick = future(adder, 1, 2)  # @fork
    slow = future(cook, orders)  # @fork_cook
    reply(orders, 21)  # @reply
    pid = spawn(listener)  # @spawn
    send(pid, "hello")  # @send
    await sleep(5)  # @sleep
    silent = future(len, "abc")  # @builtin
    short = future(lambda: 7)  # @lambda
    results = [await touch(each) for each in (quick, slow, silent, short)]  # @gather
    print(results)  # @last


if __name__ == "__main__":
    run(main)  # @run

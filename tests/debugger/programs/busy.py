from stackthreads import Channel, future, poll, reply, run, touch


async def guest():
    visits = 1  # @guest
    return visits  # @gone


def breathe():
    poll()  # @inner_poll


async def host(ready):
    reply(ready, "open")
    poll()  # @poll
    reply(ready, "open again")  # @again
    breathe()  # @breathe
    return "closed"  # @closed


async def main():
    ready = Channel()
    party = future(host, ready, on=1)
    for _ in range(2):
        await touch(ready)
        future(guest, on=1)
    print(await touch(party))  # @last


if __name__ == "__main__":
    run(main, nodes=2)

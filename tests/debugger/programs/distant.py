from stackthreads import Channel, future, reply, run, touch


async def echo(inbox, answers):
    own = Channel()  # @echo
    reply(inbox, own)  # @introduce
    word = await touch(own)  # @hear
    reply(answers, word)  # @answer
    return word.upper()  # @leave


async def main():
    inbox, answers = Channel(), Channel()
    done = future(echo, inbox, answers, on=1)  # @request
    theirs = await touch(inbox)  # @meet
    reply(theirs, "hi")  # @speak
    loud = await touch(done)  # @wait
    print(loud, await touch(answers))  # @last


if __name__ == "__main__":
    run(main, nodes=2)

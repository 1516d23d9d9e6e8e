"""A supervisor keeps a worker alive through a crash and through the loss of its node.

Under stdb, `break supervise` and step on from the `receive`: each `Down` says why the worker went. Note
that the worker's last pid has a new creation, so nothing sent to an older one can reach it.
"""

from stackthreads import Channel, Down, Pid, receive, reply, restart_node, run, send, spawn, stop_node, touch


async def worker() -> None:
    while True:
        number, answer = await receive()
        reply(answer, 100 // number)


async def supervise(started: Channel[Pid]) -> None:
    while True:
        reply(started, spawn(worker, on=1, monitor=True))
        down: Down = await receive()
        print(f"supervisor: {down.reason}")
        if down.reason == "node lost":
            restart_node(1)


async def ask(pid: Pid, number: int) -> None:
    answer = Channel[int]()
    send(pid, (number, answer))
    print(f"100 // {number} = {await touch(answer)}, from creation {pid.creation}")


async def main() -> None:
    started = Channel[Pid]()
    spawn(supervise, started, link=True)
    pid = await touch(started)
    await ask(pid, 5)

    send(pid, (0, Channel()))  # the worker divides by zero
    await ask(await touch(started), 10)

    stop_node(1)
    await ask(await touch(started), 20)


if __name__ == "__main__":
    run(main, nodes=2)

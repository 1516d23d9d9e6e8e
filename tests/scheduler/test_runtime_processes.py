"""Nodes as OS processes: output, signals, load, and what is left behind."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
import time

import pytest
from runtime_kit import (
    MPI,
    TRANSPORTS,
    down,
    echo,
    everywhere,
    finish,
    forever,
    needs_mpi,
    script,
    start_script,
)  # fmt: skip

from stackthreads import (
    Channel,
    NodeDown,
    Pid,
    future,
    receive,
    reply,
    restart_node,
    run,
    self_pid,
    send,
    sleep,
    spawn,
    stop_node,
    this_node,
    touch,
)  # fmt: skip

real = everywhere(without=["sim", "seeds"])
process_only = everywhere(without=["sim", "seeds", "mpi"])


def wait_until_gone(pids):
    deadline = time.monotonic() + 20
    while True:
        listing = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(pids)], capture_output=True, text=True)
        if all(state.startswith("Z") for state in listing.stdout.split()):
            return
        assert time.monotonic() < deadline, f"of {pids}, some still run"


@real
async def test_nodes_that_flood_each_other_do_not_deadlock():
    async def flood(size, count):
        peer = await receive(lambda message: isinstance(message, Pid))
        for number in range(count):
            send(peer, (number, bytes(size)))
        return [(await receive())[0] for _ in range(count)] == list(range(count))

    for size, count in (100, 5000), (50_000_000, 2):
        pair = [future(flood, size, count, on=on) for on in (1, 2)]
        send(pair[0].pid, pair[1].pid)
        send(pair[1].pid, pair[0].pid)
        assert [await touch(thread) for thread in pair] == [True, True]


@real
async def test_a_hundred_megabytes_cross_both_ways():
    data = os.urandom(1000) * 100_000
    assert await touch(future(echo, data, on=1)) == data


@real
async def test_a_request_leaves_before_its_sender_computes():
    def leave_mark(path):
        os.close(os.open(path, os.O_WRONLY))

    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(path := os.path.join(folder, "meeting"))
        future(leave_mark, path, on=1)
        with open(path) as meeting:  # blocks this whole node until node 1 opens the other end
            assert meeting.read() == ""


@everywhere(without=["seeds"])
async def test_memory_stays_flat():
    async def blocks():
        counts = []
        for on in 0, 1:
            counts.append(await touch(future(lambda: gc.collect() * 0 + sys.getallocatedblocks(), on=on)))
        return counts

    async def churn():
        for number in range(2500):
            channel = Channel()
            await touch(future(reply, channel, number, on=1))
            await touch(channel, timeout=60)
        return await blocks()

    before, after = await churn(), await churn()
    assert all(second - first < 2000 for first, second in zip(before, after, strict=True)), (before, after)


@process_only
async def test_an_idle_node_is_not_woken():
    def wakes():
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw, time.process_time()

    before = await touch(future(wakes, on=1))
    await sleep(0.3)
    after = await touch(future(wakes, on=1))
    assert after[0] - before[0] < 10 and after[1] - before[1] < 0.05


@process_only
async def test_a_node_killed_by_a_signal_is_lost_and_can_be_restarted():
    def fork_and_tell():
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            os.read(reader, 1)  # outlives its node, and must not keep that node's pipes open
            os._exit(0)
        return os.getpid(), child

    victim, child = await touch(future(fork_and_tell, on=1))
    try:
        thread, onlooker = future(forever, on=1), spawn(forever, on=1, monitor=True)
        big = future(time.sleep, 3600, on=1), future(len, bytes(5_000_000), on=1)
        os.kill(victim, signal.SIGKILL)
        for source in thread, *big, future(touch, thread, on=2):
            with pytest.raises(NodeDown):
                await touch(source)
        assert (await down()).pid == onlooker
    finally:
        os.kill(child, signal.SIGKILL)
    restart_node(1)
    assert await touch(future(os.getpid, on=1)) != victim


@process_only
async def test_every_node_knows_of_a_restart_before_it_hears_of_its_effects():
    for _ in range(15):
        restart_node(1)
        assert await touch(future(lambda: touch(future(this_node, on=1)), on=2)) == 1


@process_only
async def test_stopping_a_node_that_computes_takes_effect():
    def compute(parent):
        send(parent, "computing")
        while True:
            pass

    thread = future(compute, self_pid(), on=1)
    await receive()
    stop_node(1)
    with pytest.raises(NodeDown):
        await touch(thread)


def test_many_nodes_run_and_leave_no_descriptor_or_process():
    async def main():
        return [str(await touch(thread)) for thread in [future(os.getpid, on=on) for on in range(1, 24)]]

    descriptors = os.listdir("/dev/fd")
    pids = run(main, nodes=24, transport="process")
    assert len(set(pids)) == 23 and os.listdir("/dev/fd") == descriptors
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_script_runs_once_with_its_own_functions_and_classes(tmp_path, transport):
    program = """
        class Counter(Concurrent):
            async def where(self): return Place(this_node())
        class Place:
            def __init__(self, node): self.node = node
        async def main():
            place = await (await new(Counter, on=1)).where()
            uses_asyncio = await touch(future(lambda: "asyncio" in sys.modules, on=1))
            return type(place) is Place, place.node, uses_asyncio
        print(go(main))
        print(go(node_count))
    """
    assert script(tmp_path, program, transport) == (0, "(True, 1, False)\n2\n", "")


def test_buffered_output_is_printed_once_and_in_causal_order(tmp_path):
    program = """
        async def main():
            print("a", end="")
            await touch(future(lambda: print("b", end=""), on=1))
            restart_node(1)
            print("c")
            future(lambda: print("d", end=""), on=1)
            spawn(tail, on=1)
        async def tail():
            try: await receive()
            finally: print("e", end="")
        print("before", end=" ")
        go(main)
        print(" after")
    """
    assert script(tmp_path, program, "process") == (0, "before abc\nde after\n", "")


@needs_mpi
def test_mpi_uses_every_rank_by_default_and_names_a_shortage(tmp_path):
    program = """
        print(run(node_count, transport="mpi"))
        run(int, nodes=5, transport="mpi")
    """
    code, out, err = script(tmp_path, program, "mpi")
    assert code != 0 and out.startswith("2\n") and err.count("mpiexec -n 5") == 1


@pytest.mark.parametrize("transport", ["process", MPI])
def test_a_failure_ends_the_run_though_a_node_never_looks_up(tmp_path, transport):
    program = """
        from stackthreads.scheduler.transports.real import transport as real
        real.GRACE = 0.1
        def hang(parent):
            send(parent, None)
            time.sleep(3600)
        async def main():
            spawn(hang, self_pid(), on=1)
            await receive()
            spawn(divmod, 1, 0)
        go(main)
    """
    code, _, err = script(tmp_path, program, transport)
    assert code != 0 and "ZeroDivisionError" in err


def test_no_process_outlives_a_killed_parent(tmp_path):
    program = """
        def compute():
            print(os.getpid(), os.getppid(), flush=True)
            while True: pass
        go(lambda: touch(future(compute, on=1)))
    """
    parent = start_script(tmp_path, program, "process")
    pids = parent.stdout.readline().split()
    parent.kill()
    finish(parent)
    assert len(pids) == 2
    wait_until_gone(pids)


ACTIVITIES = {
    "asleep": "await sleep(3600)",
    "computing": "pass",
    "reading the clock": "now()",
    "forking": "await touch(future(int))",
    "calling": "await touch(future(int, on=1))",
    "in asyncio": "await from_asyncio(asyncio.sleep, 3600)",
}


@pytest.mark.parametrize("activity", ACTIVITIES)
@pytest.mark.parametrize("transport", ["sim", "process"])
def test_ctrl_c_ends_the_run_after_cleanup(tmp_path, transport, activity):
    program = f"""
        import asyncio, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        async def bystander():
            try: await receive()
            finally: print("cleaned", this_node())
        async def main():
            spawn(bystander, on=1)
            await touch(future(int, on=1))
            try:
                print("ready", flush=True)
                while True: {ACTIVITIES[activity]}
            finally: print("cleaned", this_node())
        try: go(main)
        except KeyboardInterrupt: print("interrupted")
    """
    process = start_script(tmp_path, program, transport, start_new_session=True)
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGINT)
    code, out, err = finish(process)
    assert (code, sorted(out.splitlines()), err) == (0, ["cleaned 0", "cleaned 1", "interrupted"], "")

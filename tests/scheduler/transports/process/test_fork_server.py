"""Starting, losing and ending the processes of nodes."""

import os
import signal
import subprocess
import sys
import time

import pytest
from runtime_kit import down, everywhere, finish, forever, script, start_script

from stackthreads import (
    NodeDown,
    future,
    receive,
    restart_node,
    run,
    self_pid,
    send,
    sleep,
    spawn,
    stop_node,
    this_node,
    touch,
)

process_only = everywhere(without=["sim", "seeds", "mpi"])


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


def wait_until_gone(pids):
    deadline = time.monotonic() + 20
    while True:
        listing = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(pids)], capture_output=True, text=True)
        if all(state.startswith("Z") for state in listing.stdout.split()):
            return
        assert time.monotonic() < deadline, f"of {pids}, some still run"


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_no_process_outlives_a_killed_parent(tmp_path, platform):
    program = f"""
        sys.platform = {platform!r}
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


def test_a_fork_beside_an_os_thread_is_no_error_under_w_error(tmp_path):
    program = """
        import threading
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print(go(lambda: touch(future(this_node, on=1))))
    """
    assert script(tmp_path, program, "process") == (0, "1\n", "")


def test_nodes_run_under_the_quirks_of_macos(tmp_path):
    """There a send can fail for want of buffers, and a descriptor must stay open until it has arrived."""
    program = """
        import errno, itertools, socket
        sys.platform = "darwin"
        send_fds, recv_fds, close, calls = socket.send_fds, socket.recv_fds, os.close, itertools.count()
        unanswered = {}
        def send(control, data, descriptors):
            if next(calls) % 3 == 0: raise OSError(errno.ENOBUFS, "No buffer space available")
            unanswered.setdefault((os.getpid(), control.fileno()), []).append(descriptors)
            return send_fds(control, data, descriptors)
        def receive(control, *limits):
            found = recv_fds(control, *limits)
            if found[0].startswith(b"k"): unanswered[os.getpid(), control.fileno()].pop(0)
            return found
        def checked_close(descriptor):
            for (sender, _), sent in unanswered.items():
                assert sender != os.getpid() or not any(descriptor in pair for pair in sent)
            close(descriptor)
        socket.send_fds, socket.recv_fds, os.close = send, receive, checked_close
        async def main():
            restart_node(1)
            return [await touch(future(lambda: touch(future(this_node, on=1)), on=on)) for on in range(12)]
        print(set(go(main)))
    """
    assert script(tmp_path, program, "process", nodes=12) == (0, "{1}\n", "")


def test_the_limit_on_open_files_is_raised_for_the_run_or_else_named(tmp_path):
    program = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 512))
        print(go(lambda: touch(future(this_node, on=19))), resource.getrlimit(resource.RLIMIT_NOFILE))
        resource.setrlimit(resource.RLIMIT_NOFILE, (84, 84))
        print(go(node_count))
        try: go(int, nodes=21)
        except OSError as error: print(error)
    """
    refusal = "21 nodes need 87 open files, and 84 are allowed: raise `ulimit -n`"
    assert script(tmp_path, program, "process", nodes=20) == (0, f"19 (32, 512)\n20\n{refusal}\n", "")


def test_a_node_does_not_copy_the_heap_that_it_inherits(tmp_path):
    program = """
        import resource
        def faults_of_a_run():
            before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
            go(int)
            return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before
        small = faults_of_a_run()
        heap = [[] for _ in range(500_000)]
        print(faults_of_a_run() - small)
    """
    code, out, err = script(tmp_path, program, "process")
    assert (code, err) == (0, "") and int(out) < 1000

"""A remote future's cost on `process` and `mpi`, beside the standard pools and the bare wires."""

import importlib.util
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial

from harness import Row, main

from stackthreads import future, run, touch

ROUNDS = 5
Timing = Callable[[], float]


def echo(value: int) -> int:
    return value


def microseconds(start: float, calls: int) -> float:
    return (time.perf_counter() - start) / calls * 1e6


def best(timings: dict[str, Timing]) -> dict[str, float]:
    """Each leaves its own start-up out. They take turns, so that a noisy moment hurts all alike."""
    rounds = [{name: timing() for name, timing in timings.items()} for _ in range(ROUNDS)]
    return {name: min(round_[name] for round_ in rounds) for name in timings}


async def futures(calls: int, in_flight: int) -> float:
    await touch(future(echo, 0, on=1))
    start = time.perf_counter()
    for _ in range(calls // in_flight):
        for pending in [future(echo, number, on=1) for number in range(in_flight)]:
            await touch(pending)
    return microseconds(start, calls)


def pool(create: Callable[[], Executor], calls: int, in_flight: int) -> float:
    with create() as executor:
        executor.submit(echo, 0).result()
        start = time.perf_counter()
        for _ in range(calls // in_flight):
            for pending in [executor.submit(echo, number) for number in range(in_flight)]:
                pending.result()
        return microseconds(start, calls)


def bare_pipe(calls: int, in_flight: int) -> float:
    """Eight bytes each way, one write a message, and blocking reads."""
    (requests, ask), (answers, answer) = os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        for _ in range(calls):
            os.write(answer, os.read(requests, 8))
        os._exit(0)
    start = time.perf_counter()
    for _ in range(calls // in_flight):
        for _ in range(in_flight):
            os.write(ask, b"12345678")
        for _ in range(in_flight):
            os.read(answers, 8)
    cost = microseconds(start, calls)
    os.waitpid(child, 0)
    for descriptor in requests, ask, answers, answer:
        os.close(descriptor)
    return cost


def process_row(work: str, calls: int, in_flight: int, target: float) -> Row:
    one_worker = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("fork"))
    costs = best(
        {
            "ours": lambda: run(futures, calls, in_flight, nodes=2, transport="process"),
            "pool": lambda: pool(one_worker, calls, in_flight),
            "pipe": lambda: bare_pipe(calls, in_flight),
        }
    )
    peers = {"ProcessPoolExecutor": costs["pool"]}
    return Row(work, "µs", costs["ours"], peers, target, beside={"bare pipe": costs["pipe"]})


def bare_mpi(calls: int) -> float:
    from mpi4py import MPI

    comm, data = MPI.COMM_WORLD, bytearray(8)
    comm.Barrier()
    start = time.perf_counter()
    for _ in range(calls):
        if comm.rank == 0:
            comm.Send(data, 1)
            comm.Recv(data, 1)
        else:
            comm.Recv(data, 0)
            comm.Send(data, 0)
    return microseconds(start, calls)


def mpi_pool(calls: int, **options: float) -> float:
    from mpi4py.futures import MPICommExecutor

    with MPICommExecutor(**options) as executor:
        if executor is None:
            return 0.0
        executor.submit(echo, 0).result()
        start = time.perf_counter()
        for number in range(calls):
            executor.submit(echo, number).result()
        return microseconds(start, calls)


def on_each_rank(calls: int) -> None:
    costs = best(
        {
            "default": partial(mpi_pool, calls),
            "spinning": partial(mpi_pool, calls, backoff=0.0),
            "bare": partial(bare_mpi, calls),
        }
    )
    # Last, since rank 1 does not return from `run`.
    costs |= best({"ours": lambda: run(futures, calls, 1, transport="mpi")})
    print(json.dumps(costs))


def mpi_rows(calls: int) -> Iterator[Row]:
    mpiexec = shutil.which("mpiexec", path=os.path.dirname(sys.executable)) or shutil.which("mpiexec")
    if mpiexec is None or importlib.util.find_spec("mpi4py") is None:
        print("The mpi row needs mpi4py and mpiexec.", file=sys.stderr)
        return
    costs = json.loads(
        subprocess.check_output([mpiexec, "-n", "2", sys.executable, __file__, "--rank", str(calls)])
    )
    peers = {"mpi4py.futures": costs["default"], "mpi4py.futures, backoff=0": costs["spinning"]}
    yield Row("mpi: round trip", "µs", costs["ours"], peers, 10, beside={"bare MPI": costs["bare"]})


def rows(quick: bool) -> Iterator[Row]:
    calls = 50 if quick else 2000
    yield process_row("process: round trip", calls, 1, 4)
    yield process_row(f"process: {calls // 2:,} in flight", 5 * calls, calls // 2, 10)
    yield from mpi_rows(calls)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rank"]:
        on_each_rank(int(sys.argv[2]))
    else:
        main(rows)

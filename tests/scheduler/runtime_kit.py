"""Runs one test on every transport. As a script under mpiexec, it is the job that runs the mpi cases."""

import atexit
import functools
import importlib
import importlib.util
import inspect
import json
import os
import shutil
import subprocess
import sys
import textwrap
import traceback

import pytest

from stackthreads import Concurrent, Down, exclusive, receive, run, sleep, touch
from stackthreads.debugger.processes import family_of
from stackthreads.scheduler import settings

NODES = 3
SEEDS = range(12)
MPIEXEC = shutil.which("mpiexec", path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
needs_mpi = pytest.mark.skipif(
    MPIEXEC is None or importlib.util.find_spec("mpi4py") is None, reason="needs mpi4py and mpiexec"
)
OPEN_MPI = os.environ.get("STDB_TEST_OPENMPI", "")
"""The prefix of an Open MPI, to test beside the MPICH that the tests install."""
needs_open_mpi = pytest.mark.skipif(not OPEN_MPI, reason="needs STDB_TEST_OPENMPI")
MPI = pytest.param("mpi", marks=needs_mpi)
BOTH_MPIS = [MPI, pytest.param("open mpi", marks=[needs_mpi, needs_open_mpi])]
TRANSPORTS = ["sim", "process", MPI]
_VERDICT = "verdict: "


def everywhere(body=None, *, without=()):
    """An `async def` test is run as main. A plain one is given a `run` that is bound to the transport."""
    if body is None:
        return functools.partial(everywhere, without=without)

    def test(transport):
        if transport.endswith("mpi"):
            _ask_job(transport, body)
        elif transport == "seeds":
            with settings.overriding(settings.Overrides(real_waits=False)):
                for seed in SEEDS:
                    print("seed", seed)
                    _perform(body, seed=seed)
        else:
            _perform(body, transport=transport)

    test.body = body
    kinds = [kind for kind in ("sim", "seeds", "process") if kind not in without]
    kinds += [] if "mpi" in without else BOTH_MPIS
    return pytest.mark.parametrize("transport", kinds)(test)


def _perform(body, **options):
    bound = functools.partial(run, nodes=NODES, **options)
    bound(body) if inspect.iscoroutinefunction(body) else body(bound)


def launcher(transport, nodes):
    """What goes before `python` on a command line."""
    if transport != "open mpi":
        return [MPIEXEC, "-n", str(nodes)] if transport == "mpi" else []
    return [
        "env",
        f"MPI4PY_LIBMPI={OPEN_MPI}/lib/libmpi.so.40",
        "OMPI_MCA_btl=self,sm",  # its TCP layer complains on a machine with no network
        f"{OPEN_MPI}/bin/mpiexec",
        *("--allow-run-as-root", "--oversubscribe", "-n", str(nodes)),
    ]


@functools.cache
def _job(transport):
    command = [*launcher(transport, NODES), sys.executable, __file__]
    job = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(job.communicate)
    return job


def _ask_job(transport, body):
    job = _job(transport)
    try:
        print(body.__module__, body.__name__, file=job.stdin, flush=True)
        verdict = next(line for line in job.stdout if line.startswith(_VERDICT))
    except BaseException:
        _job.cache_clear()
        atexit.unregister(job.communicate)
        job.terminate()
        raise
    if failure := json.loads(verdict.removeprefix(_VERDICT)):
        pytest.fail(failure, pytrace=False)


def _serve():
    sys.path += [folder for folder, _, _ in os.walk(os.path.dirname(__file__))]
    run(int, transport="mpi")  # only rank 0 comes back
    for line in sys.stdin:
        module, name = line.split()
        failure = None
        try:
            _perform(getattr(importlib.import_module(module), name).body, transport="mpi")
        except BaseException:
            failure = traceback.format_exc()
        print(_VERDICT + json.dumps(failure), flush=True)


def start_script(folder, text, transport="sim", nodes=2, **options):
    """Start a program in a process of its own. In its text, `go` is `run` on the transport."""
    path = folder / "program.py"
    bind = f"go = functools.partial(run, nodes={nodes}, transport={transport.split()[-1]!r})"
    path.write_text(
        f"import functools, os, sys, time\nfrom stackthreads import *\n{bind}\n{textwrap.dedent(text)}"
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [*launcher(transport, nodes), sys.executable, "-Werror", path],
        text=True,
        env=environment,
        cwd=folder,
        **streams,
        **options,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=60)
    except BaseException:
        process.terminate()
        raise
    return process.returncode, out, err


def script(folder, text, transport="sim", nodes=2):
    process = start_script(folder, text, transport, nodes)
    if transport == "open mpi":
        try:
            process.communicate(timeout=20)
        except subprocess.TimeoutExpired as late:
            # An abort beside a rank that is finalising can deadlock the launcher, after every rank has gone.
            if b"MPI_ABORT" in (late.stderr or b"") and family_of(process.pid) == [process.pid]:
                process.kill()
    return finish(process)


class Room(Concurrent):
    def __init__(self):
        self.visitors = []

    @exclusive
    async def enter(self, name, gate=None):
        self.visitors.append(name)
        if gate is not None:
            await touch(gate)

    async def seen(self):
        return self.visitors


def echo(value):
    return value


def fail(text="boom"):
    raise ValueError(text)


async def forever():
    await receive(lambda message: False)


async def down():
    return await receive(lambda message: isinstance(message, Down))


async def until(condition):
    """Wait for an async condition, failing rather than hanging."""
    for _ in range(2000):
        if await condition():
            return
        await sleep(0.002)
    raise AssertionError("the condition never held")


if __name__ == "__main__":
    _serve()

"""Debugging under MPICH and, if STDB_TEST_OPENMPI names its prefix, under Open MPI."""

import importlib.util
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
from debugger_kit import is_gone, until

PROGRAM = """
    import os
    from stackthreads import future, node_count, run, touch

    going = True

    def spin():
        print("spinning")
        while going:
            pass

    async def main():
        await touch(future(spin, on=node_count() - 1))

    run(main)
"""


@pytest.fixture(params=["MPICH", "Open MPI"])
def env(request, tmp_path):
    folder = tmp_path / "temporary"
    folder.mkdir()
    prefix, own = os.environ.get("STDB_TEST_OPENMPI"), os.path.dirname(sys.executable)
    found = shutil.which("mpiexec", path=own) if request.param == "MPICH" else prefix
    if not (found and importlib.util.find_spec("mpi4py")):
        pytest.skip(f"{request.param} is not installed")
    if request.param == "MPICH":
        return {"TMPDIR": str(folder), "PATH": f"{own}:{os.environ['PATH']}"}
    return {
        "TMPDIR": str(folder),
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "MPI4PY_LIBMPI": f"{prefix}/lib/libmpi.so.40",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_btl": "self,sm",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_quitting_at_a_stop_leaves_nothing(stdb, write, env):
    nodes = min(os.cpu_count() + 1, 9)
    d = stdb(write(PROGRAM), transport="mpi", nodes=nodes, env=env, timeout=60)
    d.break_at("spin")
    assert d.run().node == nodes - 1
    pid = int(d.value("os.getpid()").value)
    shared = {word for word in Path(f"/proc/{pid}/maps").read_text().split() if word.startswith("/dev/shm/")}
    d.command("quit")
    assert shared and is_gone(pid)
    assert [path for path in shared if os.path.exists(path)] == os.listdir(env["TMPDIR"]) == []


def test_an_interrupt_stops_the_ranks_and_they_go_on(stdb, write, env):
    d = stdb(write(PROGRAM), transport="mpi", env=env, timeout=60)
    threading.Thread(target=lambda: until(lambda: "spinning" in d.output, 60) and d.interrupt()).start()
    assert d.run().reason == "interrupt"
    d.command("node 1")
    d.command("going = False")
    assert d.run_to_exit().code == 0


def test_a_long_temporary_folder(stdb, write, env, monkeypatch):
    folder = Path(env["TMPDIR"], "long" * 30)
    folder.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    path = write("from stackthreads import node_count, run\nprint(run(node_count))")
    d = stdb(path, transport="mpi", env={**env, "TMPDIR": str(folder)}, timeout=60)
    assert (d.run_to_exit().code, d.output.splitlines()[-1]) == (0, "2")

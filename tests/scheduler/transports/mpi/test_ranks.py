"""An MPI job, from launch to exit."""

import signal

import pytest
from runtime_kit import BOTH_MPIS, finish, script, start_script

pytestmark = pytest.mark.parametrize("mpi", BOTH_MPIS)


def test_mpi_uses_every_rank_by_default_and_names_a_shortage(tmp_path, mpi):
    program = """
        print(run(node_count, transport="mpi"))
        run(int, nodes=5, transport="mpi")
    """
    code, out, err = script(tmp_path, program, mpi)
    assert code != 0 and out.startswith("2\n") and err.count("mpiexec -n 5") == 1


@pytest.mark.parametrize(("rank", "leave"), [(1, "open('missing')"), (0, "sys.exit(3)"), (1, "sys.exit()")])
def test_a_rank_that_leaves_before_run_ends_the_job(tmp_path, mpi, rank, leave):
    code, _, err = script(
        tmp_path, f"from mpi4py import MPI\nif MPI.COMM_WORLD.rank == {rank}: {leave}\ngo(int)", mpi
    )
    assert code != 0 and f"rank {rank} ended before it called run()" in err


def test_a_rank_that_fails_before_mpi_has_started_ends_the_job(tmp_path, mpi):
    program = """
        if "1" in (os.environ.get("PMI_RANK"), os.environ.get("PMIX_RANK")): open("missing")
        go(int)
    """
    code, _, err = script(tmp_path, program, mpi)
    assert code != 0 and "FileNotFoundError" in err


@pytest.mark.parametrize("status", [0, 3])
def test_a_rank_that_exits_before_mpi_has_started_ends_the_job(tmp_path, mpi, status):
    program = f"""
        if "1" in (os.environ.get("PMI_RANK"), os.environ.get("PMIX_RANK")): sys.exit({status})
        go(int)
    """
    assert script(tmp_path, program, mpi)[0] != 0


def test_a_job_that_never_starts_mpi_ends_well(tmp_path, mpi):
    assert script(tmp_path, "print(run(int))", mpi) == (0, "0\n0\n", "")


def test_a_rank_that_finalises_before_run_ends_the_job(tmp_path, mpi):
    program = """
        from mpi4py import MPI
        if MPI.COMM_WORLD.rank == 1: MPI.Finalize()
        go(int)
    """
    code, _, err = script(tmp_path, program, mpi)
    assert code != 0 and "rank 1 ended before it called run()" in err


def test_a_program_may_finalise_after_its_last_run(tmp_path, mpi):
    program = """
        from mpi4py import MPI
        print(go(node_count))
        MPI.Finalize()
        try: go(int)
        except RuntimeError as error: print(error)
    """
    assert script(tmp_path, program, mpi) == (0, "2\nthe mpi transport cannot run after MPI.Finalize()\n", "")


@pytest.mark.parametrize("rank", [0, 1])
def test_finalising_during_a_run_ends_the_job(tmp_path, mpi, rank):
    program = f"from mpi4py import MPI\ngo(lambda: touch(future(lambda: MPI.Finalize(), on={rank})))"
    code, _, err = script(tmp_path, program, mpi)
    assert code != 0 and f"rank {rank} left MPI during a run" in err


def test_a_job_that_never_uses_the_transport_is_left_alone(tmp_path, mpi):
    program = """
        from mpi4py import MPI
        if MPI.COMM_WORLD.rank == 0: print(MPI.COMM_WORLD.recv() + MPI.COMM_WORLD.recv(), run(int))
        else: MPI.COMM_WORLD.send(MPI.COMM_WORLD.rank, 0)
    """
    assert script(tmp_path, program, mpi, nodes=3) == (0, "3 0\n", "")


def test_ctrl_c_runs_the_cleanup_of_every_rank(tmp_path, mpi):
    program = """
        import pathlib, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        async def bystander():
            try: await receive()
            finally: pathlib.Path(f"cleaned {this_node()}").touch()
        async def main():
            spawn(bystander), spawn(bystander, on=1)
            await touch(future(int, on=1))
            print("ready")
            await sleep(3600)
        go(main)
    """
    job = start_script(tmp_path, program, mpi)
    assert job.stdout.readline() == "ready\n"
    job.send_signal(signal.SIGINT)
    finish(job)
    assert sorted(path.name for path in tmp_path.glob("cleaned*")) == ["cleaned 0", "cleaned 1"]

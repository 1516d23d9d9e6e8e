"""An MPI job, from launch to exit."""

from runtime_kit import needs_mpi, script


@needs_mpi
def test_mpi_uses_every_rank_by_default_and_names_a_shortage(tmp_path):
    program = """
        print(run(node_count, transport="mpi"))
        run(int, nodes=5, transport="mpi")
    """
    code, out, err = script(tmp_path, program, "mpi")
    assert code != 0 and out.startswith("2\n") and err.count("mpiexec -n 5") == 1

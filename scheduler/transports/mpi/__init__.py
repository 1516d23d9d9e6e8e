"""The `mpi` transport: an MPI rank for each node."""

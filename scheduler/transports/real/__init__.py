"""What `process` and `mpi` share: nodes that are OS processes, joined by streams of packets."""

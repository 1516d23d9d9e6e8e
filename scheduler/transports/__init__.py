"""The ways to run the nodes. `real` holds what `process` and `mpi` share."""

from ..settings import TRANSPORTS, Overrides
from .base import BaseTransport
from .sim.transport import create_sim


def create(name: str, count: int, options: Overrides) -> BaseTransport:
    if name == "sim":
        return create_sim(count, options)
    if name == "process":
        from .process.transport import ProcessTransport

        return ProcessTransport(count)
    if name == "mpi":
        from .mpi.transport import create_mpi

        return create_mpi(count)
    raise ValueError(f"there is no transport {name!r}: write one of {', '.join(map(repr, TRANSPORTS))}")

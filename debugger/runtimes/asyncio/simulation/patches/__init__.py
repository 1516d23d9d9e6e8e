"""The functions of the standard library that lead into the simulation.

They are put in place once and stay, since libraries keep references to them from run to run. Outside a run,
and in an OS thread that the run did not start, each calls the original.
"""

from __future__ import annotations

from functools import cache

from ....patches import Patches
from . import clocks, hashes, loops, polling, sockets, threads, tls


@cache
def install() -> None:
    patches = Patches()
    for module in clocks, threads, sockets, tls, polling, hashes, loops:
        module.patch(patches)

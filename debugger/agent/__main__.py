"""`keep LOBBY LIFELINE [LAUNCHER...]` starts a program for the engine; `join ADDRESS` is an MPI rank."""

import os
import socket
import sys
from multiprocessing.connection import Client

from ..program import SECRET_VARIABLE
from . import reaper

if sys.argv[1] == "keep":
    lobby = socket.socket(fileno=int(sys.argv[2]))
    lobby.set_inheritable(False)
    with reaper.kept(lobby, int(sys.argv[3]), sys.argv[4:]):
        from .connection import Wire
        from .main import serve_program
    serve_program(Wire.through(lobby), node=0)
else:
    from mpi4py import MPI

    from .connection import Wire
    from .main import serve_program

    address = (sys.argv[2], int(sys.argv[3])) if len(sys.argv) > 3 else sys.argv[2]
    secret = bytes.fromhex(os.environ.pop(SECRET_VARIABLE))
    serve_program(Wire(Client(address, authkey=secret), None), node=MPI.COMM_WORLD.rank)

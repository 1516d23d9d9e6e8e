import subprocess
import sys

import pytest

from stackthreads.debugger.boundary.kernel_guard import support

pytestmark = pytest.mark.skipif(not all(support()), reason="needs Landlock and seccomp")

GUARDED = """
import os, signal, socket, sqlite3, subprocess, sys, threading
from stackthreads.debugger.boundary.kernel_guard import forbid_calls, forbid_writes
server = socket.create_server(("127.0.0.1", 0))
child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
assert forbid_writes(["scratch"])
assert forbid_calls(metadata=True, network=True, signals=True, processes=True)
try:
    exec(sys.argv[1])
except (PermissionError, sqlite3.OperationalError):
    print("forbidden")
"""
FORBIDDEN = [
    "open('old', 'w')",
    "os.remove('old')",
    "os.chmod('old', 0)",
    "os.mkfifo('new')",
    "sqlite3.connect(':memory:').execute(\"attach 'new' as other\")",
    "socket.create_connection(server.getsockname())",
    "child.terminate()",
    "os.fork()",
]
ALLOWED = [
    "open('old').read()",
    "open('scratch/new', 'w'), open(os.devnull, 'w')",
    "threading.Thread(target=int).start()",
    "pair = socket.socketpair(); pair[0].send(b'x')",
    "signal.raise_signal(signal.SIGWINCH)",
]


@pytest.mark.parametrize("call", FORBIDDEN + ALLOWED)
def test_the_kernel_forbids_effects_and_nothing_else(tmp_path, call):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "old").write_text("kept")
    output = subprocess.check_output([sys.executable, "-c", GUARDED, call], cwd=tmp_path, text=True)
    assert output == "forbidden\n" * (call in FORBIDDEN)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old", "scratch"]
    assert (tmp_path / "old").read_text() == "kept"

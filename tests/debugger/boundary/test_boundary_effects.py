import json
import subprocess
import sys

import pytest

WATCH = """
import json, os, socket, sqlite3, subprocess, sys
from stackthreads.debugger.boundary.effects import effect_of
seen = []
def hook(event, args):
    if (effect := effect_of(event, args)) is not None:
        seen.append([effect.kind, str(effect), [os.path.relpath(path) for path in effect.paths]])
        raise SystemExit
sys.addaudithook(hook)
try:
    exec(sys.argv[1])
except (SystemExit, OSError):
    pass
print(json.dumps(seen))
"""


@pytest.mark.parametrize(
    ("call", "effect"),
    [
        ("open('new é', 'w')", ["file", "write new é", ["new é"]]),
        ("open(b'link', 'r+')", ["file", "write link", ["box/old"]]),
        ("os.remove('link')", ["file", "remove link", ["link"]]),
        ("os.remove('old', dir_fd=os.open('box', 0))", ["file", "remove old", ["box/old"]]),
        ("os.replace('box/old', 'new')", ["file", "rename box/old to new", ["box/old", "new"]]),
        ("os.makedirs('box/inner/')", ["file", "create box/inner/", ["box/inner"]]),
        ("sqlite3.connect('file:a%20b', uri=True)", ["file", "open for writing the database a b", ["a b"]]),
        ("socket.socket(socket.AF_UNIX).connect('door')", ["network", "connect to door", ["door"]]),
        ("socket.socket().bind(('127.0.0.1', 0))", ["listen", "listen on 127.0.0.1:0", []]),
        ("subprocess.run(['echo', 'hi'])", ["process", "start echo hi", []]),
        ("open('box/old')", None),
        ("open(os.devnull, 'w')", None),
        ("os.makedirs('box', exist_ok=True)", None),
        ("os.remove('absent')", None),
        ("sqlite3.connect(':memory:')", None),
        ("os.kill(os.getpid(), 0)", None),
    ],
)
def test_a_call_is_named_with_what_it_would_change(tmp_path, call, effect):
    (tmp_path / "box").mkdir()
    (tmp_path / "box/old").touch()
    (tmp_path / "link").symlink_to("box/old")
    output = subprocess.check_output([sys.executable, "-B", "-c", WATCH, call], cwd=tmp_path)
    assert json.loads(output) == [effect] * (effect is not None)

"""Sequential stepping through real code of the standard library, beside pdb.

pdb stops at every line event, and we stop once for each statement. So with pdb's lines grouped by
statement, the two must agree, but for pdb's extra stop as a `with` exits.
"""

import ast
import functools
import json
import subprocess
import sys

import pytest

RECORDER = """
import io, json, pdb, sys

class Recorder(pdb.Pdb):
    def user_line(self, frame):
        stops.append((frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno))
        self.set_step()
    user_call = user_return = user_exception = lambda self, *details: None

stops = []
with open(sys.argv[1]) as file:
    code = compile(file.read(), sys.argv[1], "exec")
space = {"__name__": "imported"}
exec(code, space)
Recorder(stdout=io.StringIO(), readrc=False).runcall(space["work"])
print(json.dumps(stops))
"""


@functools.cache
def statements(path):
    """Each line's statement, as its first line, and the first lines of `with` statements."""
    with open(path, "rb") as file:
        nodes = [n for n in ast.walk(ast.parse(file.read())) if isinstance(n, ast.stmt | ast.ExceptHandler)]
    owner = {line: node.lineno for node in nodes for line in range(node.lineno, node.end_lineno + 1)}
    return owner, {node.lineno for node in nodes if isinstance(node, ast.With)}


def grouped(stops):
    result = []
    for path, line in stops:
        owner, withs = statements(path)
        if owner[line] not in withs and result[-1:] != [(path, owner[line])]:
            result.append((path, owner[line]))
    return result


@pytest.mark.parametrize(
    ("module", "call"),
    [
        ("textwrap", "textwrap.fill('The quick brown fox jumps over the lazy dog', 12, max_lines=3)"),
        ("shlex", """shlex.split("a 'b c' d\\\\ e")"""),
        ("difflib", "difflib.SequenceMatcher(None, 'qabxcd', 'abycdf').get_opcodes()"),
        ("graphlib", "list(graphlib.TopologicalSorter({1: [2, 3], 2: [3]}).static_order())"),
        ("queue", "queue.PriorityQueue(2).put(1, timeout=1)"),
    ],
)
def test_the_same_statements_in_the_same_order(stdb, write, module, call):
    path = write(f"import collections, io, {module}\ndef work():\n    {call}\n    pass\nwork()\n")
    done = subprocess.run([sys.executable, "-c", RECORDER, path], capture_output=True, check=True, timeout=60)
    theirs = [(file, line) for file, name, line in json.loads(done.stdout) if "<" not in file + name]
    theirs = [(file, line) for file, line in theirs if not file.endswith("bdb.py")]  # as it leaves
    d = stdb(path)
    d.break_at("work")
    stops = [d.run()]
    d.command("set libraries on")
    while (stops[-1].function, stops[-1].line) != ("work", 4):
        stops.append(d.step())
    ours = [(stop.path, stop.line) for stop in stops]
    assert len(ours) > 20
    assert grouped(ours) == grouped(theirs)
    assert len(ours) <= len(theirs)

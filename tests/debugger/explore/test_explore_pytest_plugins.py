"""Exploring the tests of pytest-asyncio and anyio, with their fixtures and pytest's own."""

import re
import shlex
from pathlib import Path

import pytest
from exploring_tools import python

pytest.importorskip("pytest_asyncio")

RACY = """
import asyncio, logging, pathlib, unittest
import pytest

async def winner():
    order = []
    async def nap(*lengths):
        for length in lengths:
            await asyncio.sleep(length)
        order.append(len(lengths))
    await asyncio.gather(nap(0.001, 0.001), nap(0.08))
    return order[0]
"""
SUITE = """
@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"

@pytest.fixture(scope="session")
def once():
    with open("set_up", "a") as log:
        log.write("x")

@FIXTURE
async def queue():
    queue = asyncio.Queue()
    task = asyncio.create_task(queue.put("item"))
    yield queue
    await task

@WIDE_FIXTURE
async def port():
    async def echo(reader, writer):
        writer.write(await reader.readline())
        writer.close()
    async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]

MARK
async def test_fixtures(once, queue, capsys, caplog, tmp_path):
    assert await queue.get() == "item" and not list(tmp_path.iterdir())
    (tmp_path / "file").write_text(str(await winner()))
    print("said")
    logging.warning("logged")
    assert (capsys.readouterr().out, caplog.messages) == ("said\\n", ["logged"])

MARK
async def test_race(queue):
    assert await winner() == 2

WIDE_MARK
@pytest.mark.parametrize("expected", [(1, 2), (2,)], ids=["either", "race"])
async def test_server(port, expected):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"hi\\n")
    assert await reader.read() == b"hi\\n"
    writer.close()
    assert await winner() in expected
"""
WIDE = 'pytest.mark.asyncio(loop_scope="module")'
STYLES = {
    "strict": ("pytest_asyncio.fixture", "pytest.mark.asyncio", WIDE, []),
    "auto": ("pytest.fixture", "pytest.mark.filterwarnings('default')", WIDE, ["-o", "asyncio_mode=auto"]),
    "anyio": ("pytest.fixture", "pytest.mark.anyio", "pytest.mark.anyio", []),
}


@pytest.fixture
def run_pytest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pytest.ini").write_text("[pytest]\n")

    def call(text, *words):
        Path("test_theirs.py").write_text(text)
        return python("-m", "pytest", "-rfE", *words).stdout

    return call


def failed(out):
    return re.findall(r"^(?:FAILED|ERROR) test_theirs.py::(\S+)", out, re.M)


@pytest.mark.parametrize(("style", "marked"), [("strict", True), ("auto", False), ("anyio", False)])
def test_a_suite_is_explored_with_its_fixtures(run_pytest, style, marked):
    fixture, mark, wide_mark, flags = STYLES[style]
    text = SUITE.replace("WIDE_FIXTURE", f"{fixture}(scope='module')").replace("FIXTURE", fixture)
    text = text.replace("WIDE_MARK", f"@{wide_mark}").replace("MARK", f"@{mark}")
    text = f"{RACY}import pytest_asyncio\n{'pytestmark = pytest.mark.explore(runs=40)' * marked}{text}"
    out = run_pytest(text, *flags, *["--explore", "--explore-runs=40", "--explore-seconds=30"] * (not marked))
    assert failed(out) == ["test_race", "test_server[race]"], out
    assert "2 failed, 2 passed" in out and "assert 1 == 2" in out and "pluggy/" not in out
    assert marked or "4 explored in" in out
    assert Path("set_up").read_text() == "x"
    words = shlex.split(re.findall("stdb (--replay .*)", out)[-1])
    replay = python("-m", "stackthreads.ui", "run", *words[:2], *words[4:])
    assert "AssertionError: assert 1 in (2,)" in replay.stderr, replay.stdout + replay.stderr


def test_what_cannot_be_explored_runs_plainly_and_is_listed(run_pytest):
    out = run_pytest(
        RACY
        + """
@pytest.mark.asyncio
async def test_writes():
    await winner()
    open("mine", "a").write("x")

@pytest.mark.asyncio
async def test_broken():
    assert await winner() == 0

class Case(unittest.IsolatedAsyncioTestCase):
    async def test_race(self):
        self.assertEqual(await winner(), 2)
""",
        "--explore",
    )
    assert failed(out) == ["test_broken", "Case::test_race"], out
    assert "1 with a failing schedule; 2 not explored" in out
    assert "test_writes: the program would write mine, in test_writes at test_theirs.py:" in out
    assert Path("mine").read_text() == "x"


OURS = """
import pytest
from stackthreads import Channel, reply, spawn, touch, this_node

async def racy():
    inbox = Channel()
    for node in (1, 2):
        spawn(reply, inbox, node, on=node)
    return [await touch(inbox), await touch(inbox)]

@pytest.mark.explore(nodes=3, runs=20)
async def test_fixtures(capfd, tmp_path):
    (tmp_path / "once").mkdir()
    print(sorted(await racy()))
    assert capfd.readouterr().out == "[1, 2]\\n"

@pytest.mark.explore(runs=5)
async def test_one_node():
    assert this_node() == 0

@pytest.mark.explore(runs=5)
async def test_effect():
    open("mine", "w")
"""


@pytest.mark.parametrize("mode", ["strict", "auto"])
def test_our_own_runtime_runs_beside_pytest_asyncio(run_pytest, mode):
    out = run_pytest(OURS, "-o", f"asyncio_mode={mode}")
    assert failed(out) == ["test_effect"], out
    assert "would write mine" in out and not Path("mine").exists()


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="needs pytest 9")
def test_a_subtest_fails_with_its_story(run_pytest):
    text = """
@pytest.mark.explore(nodes=3)
async def test_in_subtest(subtests):
    with subtests.test("order"):
        assert await racy() == [1, 2]
"""
    out = run_pytest(OURS + text, "-k", "subtest")
    assert "SUBFAILED" in out and "What had to happen out of turn" in out

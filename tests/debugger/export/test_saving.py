"""`save trace` and `save diagram`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from debugger_kit import SAMPLES, STDB

from stackthreads.debugger import CommandError
from stackthreads.debugger.export.mermaid import sequence_diagram
from stackthreads.debugger.records import Happening

HERE = Path(__file__).parent

OURS = """
from stackthreads import Channel, future, receive, reply, run, send, spawn, touch

async def waiter(channel):
    await touch(channel)

async def echo():
    await receive()

async def main():
    channel = Channel()
    future(waiter, channel)
    reply(channel, 1)
    send(spawn(echo, on=1), "hello")

run(main, nodes=2)
"""
ASYNCIO = """
import asyncio

async def waiter(event):
    await event.wait()

async def main():
    event = asyncio.Event()
    task = asyncio.create_task(waiter(event))
    await asyncio.sleep(0)
    event.set()
    await task

asyncio.run(main())
"""
THREADS = """
import threading

def waiter():
    event.wait()

event = threading.Event()
thread = threading.Thread(target=waiter)
thread.start()
thread.join(0.2)
event.set()
thread.join()
"""
AWKWARD = [
    "a; b # c %% d", "<img src=x onerror=f()> <br> &amp; #59;", "%%{init: {'theme': 'dark'}}%%", "$$x^2$$",
    "wrap: end", "```", 'style a:#f; "q" \\ @{x}', "日本語 😀", "one\ntwo\x1b[2J\ud800",
]  # fmt: skip


def flows(path):
    """Each as (kind, the track that it leaves, the track that it enters). Checks that slices nest."""
    events = json.loads(path.read_text(encoding="utf-8"))["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    slices = {tid: [] for tid in names}
    for e in events:
        if e["ph"] == "X":
            since, until = round(e["ts"] * 1000), round(e["ts"] * 1000) + round(e["dur"] * 1000)
            assert since < until and all(b <= since or until <= b for _, b in slices[e["tid"]])
            slices[e["tid"]].append((since, until))
    ends = {(e["ph"], e["id"]): e for e in events if e["ph"] in "sf"}
    for e in ends.values():
        assert any(a < e["ts"] * 1000 < b for a, b in slices[e["tid"]])
    pairs = [(e, ends["f", number]) for (phase, number), e in ends.items() if phase == "s"]
    assert 2 * len(pairs) == len(ends) and all(s["ts"] < f["ts"] for s, f in pairs)
    return {(s["cat"], names[s["tid"]].split()[0], names[f["tid"]].split()[0]) for s, f in pairs}


def save(folder, *words):
    commands = ["-ex", "run", "-ex", "save trace a trace.json", "-ex", "save diagram run.mmd"]
    done = subprocess.run([*STDB, "--batch", *commands, *words], cwd=folder, capture_output=True, text=True)
    assert done.stdout.count("Saved ") == 2, done.stdout + done.stderr
    return flows(folder / "a trace.json"), (folder / "run.mmd").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("source", "first", "second"),
    [(OURS, "0.1.0", "0.3.0"), (ASYNCIO, "0.1.0", "0.2.0"), (THREADS, "0.0.0", "1.0.0")],
    ids=["ours", "asyncio", "threads"],
)
def test_starts_and_wakes_are_saved_after_the_exit(tmp_path, write, source, first, second):
    arrows, diagram = save(tmp_path, write(source))
    assert {(kind, f"<{first}>", f"<{second}>") for kind in ("start", "wake")} <= arrows
    first, second = (f"t{pid.replace('.', '_')}" for pid in (first, second))
    assert f"{first}->>{second}: start waiter\n" in diagram
    assert f"{first}-->>{second}: wake\n" in diagram


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_a_message_is_one_arrow_between_nodes(tmp_path, write, transport):
    arrows, diagram = save(tmp_path, "--transport", transport, write(OURS))
    assert any(kind == "message" and (a, b[:3]) == ("<0.1.0>", "<1.") for kind, a, b in arrows)
    assert [line.strip()[:11] for line in diagram.splitlines() if "hello" in line] == ["t0_1_0-)t1_"]


@pytest.mark.parametrize("runtime", ["ours", "asyncio", "threads"])
def test_a_schedule_that_a_search_found(tmp_path, write, runtime):
    sources = {
        "asyncio": ASYNCIO.replace("sleep(0)", "sleep(0.01)").replace(
            "await event.wait()", "await asyncio.wait_for(event.wait(), 0.02)"
        ),
        "threads": THREADS.replace("event.wait()", "assert event.wait(0.21)"),
    }
    program = write(sources[runtime]) if runtime in sources else SAMPLES / "lost_update.py"
    search = subprocess.run([*STDB, "explore", "--out", "s.json", program], cwd=tmp_path, capture_output=True)
    assert search.returncode == 1, search
    arrows, diagram = save(tmp_path, "--replay", "s.json", program)
    assert "start" in {kind for kind, _, _ in arrows}
    assert "failed with" in diagram


def test_only_its_own_files_are_replaced(stdb, write, tmp_path):
    program = write(OURS)
    d = stdb(program)
    with pytest.raises(CommandError, match="has not run"):
        d.command(f"save trace {tmp_path}/t.json")
    d.run_to_exit()
    for kind in "trace", "diagram":
        d.command(f"save {kind} {tmp_path}/{kind}\nsave {kind} {tmp_path}/{kind}")
        with pytest.raises(CommandError, match="name another file"):
            d.command(f"save {kind} {program}")
        with pytest.raises(CommandError, match="cannot write .*No such file"):
            d.command(f"save {kind} {tmp_path}/absent/file")
    assert program.read_text() == OURS.lstrip()


@pytest.mark.skipif(shutil.which("node") is None, reason="Node.js is not installed")
@pytest.mark.skipif(
    not (HERE / "node_modules").is_dir(), reason="run `npm ci --prefix tests/debugger/export`"
)
def test_mermaid_draws_the_programs_text_as_text_and_the_end_of_a_long_run(tmp_path, write):
    save(tmp_path, write(OURS))
    messages = [
        Happening(1, 0, "message", 0, "<0.1.0>", "", None, f"<1.{n}.0>", 1, other_name=text, payload=text)
        for n, text in enumerate(AWKWARD)
    ]
    (tmp_path / "awkward.mmd").write_text(sequence_diagram(messages)[0], encoding="utf-8")
    notes = [Happening(n, 0, "end", 0, "<0.1.0>", f"{n} {';' * 90}") for n in range(500)]
    diagram, count = sequence_diagram(notes)
    (tmp_path / "long.mmd").write_text(diagram, encoding="utf-8")

    command = ["node", HERE / "draw.mjs", "run.mmd", "awkward.mmd", "long.mmd"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    real, awkward, long = map(json.loads, done.stdout.splitlines())
    assert {"<0.3.0> waiter", "start waiter", "'hello'", "node 1"} <= set(real["texts"])
    for n, text in enumerate([*AWKWARD[:-1], r"one\ntwo\x1b[2J\ud800"]):
        assert {text, f"<1.{n}.0> {text}"} <= set(awkward["texts"])
    assert set(awkward["elements"]) <= set(real["elements"])
    assert {f"499 {';' * 90}", f"{500 - count} earlier events are left out"} <= set(long["texts"])

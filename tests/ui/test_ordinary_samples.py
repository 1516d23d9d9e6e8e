"""The samples about asyncio and OS threads teach what their docstrings say."""

import re
from pathlib import Path

from debugger_kit import SAMPLES


def test_the_asyncio_deadlock_names_both_holders(stdb):
    d = stdb(SAMPLES / "asyncio_deadlock.py")
    assert d.run().reason == "deadlock"
    page = (Path(__file__).parents[2] / "docs" / "asyncio.md").read_text(encoding="utf-8")
    assert re.search(r"```stdb\n(.*?)```", page, re.DOTALL)[1] in d.transcript
    rent, refund, again = d.why("rent").waits
    assert [wait.thread.name for wait in (rent, refund, again)] == ["rent", "refund", "rent"]
    assert rent.in_cycle and "held by <0.4.0> refund since asyncio_deadlock.py:17" in rent.details[0]
    assert d.select("refund").name == "refund" and d.value("amount").value == "5"


def test_the_swallowed_cancellation_is_traced_to_its_handler(stdb):
    d = stdb(SAMPLES / "asyncio_cancellation.py")
    worker = d.run().why.waits[1]
    assert "cancelled by <0.1.0>" in worker.details[0] and "has gone on" in worker.details[0]
    d.catch("throw CancelledError", thread="worker")
    assert d.run().name == "worker"
    assert "except BaseException" in d.next().source


def test_the_starved_pool_shows_the_jobs_that_cannot_begin(stdb):
    d = stdb(SAMPLES / "thread_pool.py")
    stop = d.run()
    assert stop.reason == "deadlock"
    assert {wait.thread.name for wait in stop.why.waits if wait.in_cycle} == {"fetcher_0", "fetcher_1"}
    assert sum(wait.repeated for wait in stop.why.waits) <= 2
    assert [job for queues in d.command("info queues all") for job in queues.jobs] == ["fetch_image"] * 2
    d.break_at("fetch_page")
    assert d.run().name.startswith("fetcher_")

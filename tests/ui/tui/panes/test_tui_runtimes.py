"""The screen for asyncio and OS threads: each in its own words."""

import re

from tui_driving import SAMPLES, debugging, piloted

CROWD = """
import asyncio, threading

gate, all_in = threading.Event(), threading.Semaphore(0)

def idle():
    all_in.release(); gate.wait()

async def client(bell):
    await bell.wait()

async def main():
    bell = asyncio.Event()
    tasks = [asyncio.create_task(client(bell), name=f"client-{n}") for n in range(2000)]
    for n in range(32):
        threading.Thread(target=idle, name=f"os-{n}", daemon=True).start()
        all_in.acquire()
    asyncio.get_running_loop().call_later(500, print)
    await asyncio.sleep(0)
    tasks[0].cancel()
    breakpoint()

asyncio.run(main())
"""


@piloted
async def test_tasks_are_running_or_suspended_and_have_their_names():
    async with debugging(SAMPLES / "asyncio_deadlock.py", "run", size=(160, 50)) as user:
        nodes = user.text("Nodes")
        assert "node 0, asyncio" in nodes and "running empty" in nodes and "suspended 4" in nodes
        assert not re.search("stack|heap|spilled", nodes)
        assert "held by <0.3.0> rent" in nodes and "timer <0.2.0> heartbeat in" in nodes
        assert "<0.3.0> rent again: a cycle" in user.text("Waits")
        await user.click("Nodes", "refund transfer")
        assert "<0.4.0> refund" in user.rows("Source")[0]
        await user.press("6")
        assert re.search("secs.* rent refund", user.rows("Timeline")[1])


@piloted
async def test_os_threads_share_a_box_with_no_heap():
    async with debugging(SAMPLES / "thread_pool.py", "run", size=(120, 50)) as user:
        nodes = user.text("Nodes")
        assert "nodes 0–2" in nodes and "OS threads 3" in nodes and "heap" not in nodes
        assert nodes.count("job fetch_image") == 4
        await user.click("Nodes", "fetcher_1")
        assert user.main_screen.snapshot.focus.node == 2 and "image = " in user.text("Variables")


@piloted
async def test_crowds_of_both_fold(write):
    async with debugging(write(CROWD), "run", size=(160, 50)) as user:
        assert "suspended 2,000" in user.text("Nodes") and "timer print in" in user.text("Nodes")
        assert "OS threads 32" in user.text("Nodes") and "os-3 " not in user.text("Nodes")
        assert "×" in user.row("Timeline", "was told to cancel")
        await user.click("Nodes", "more at this place")
        assert "os-3 " in user.text("Nodes")
        await user.command("thread os-20")
        assert "▶idle" in user.row("Nodes", "os-20")


@piloted
async def test_output_names_its_task():
    async with debugging(SAMPLES / "asyncio_cancellation.py", "run", size=(160, 50)) as user:
        assert "<0.2.0> worker sent an invoice" in user.text("Output")


@piloted
async def test_at_80_columns_names_and_values_take_the_room_that_is_free():
    async with debugging(SAMPLES / "bank.py", "break Account.deposit", "run", size=(80, 24)) as user:
        assert "deposit:20" in user.text("Nodes") and "cash_machine:31" in user.text("Nodes")
        assert "…" not in user.text("Nodes") + user.text("Variables")
        await user.press("2", "down")
        assert user.pane("Variables").item.value.name == "amount"
        await user.press("up")
        assert user.pane("Variables").cursor == 0

"""Reading a protocol on the timeline, after the program's exit."""

import re

import pytest
from tui_driving import debugging, piloted

ECHO = """
from stackthreads import receive, run, self_pid, send, spawn

async def echo():
    while True:
        number, sender = await receive()
        send(sender, f"echo {number}.")

async def main():
    peer = spawn(echo, on=1)
    for number in range(200):
        send(peer, (number, self_pid()))
        await receive()

run(main, nodes=2)
"""


@pytest.fixture
def echo(write):
    return write(ECHO)


@piloted
async def test_a_message_is_a_row_that_opens_to_its_steps(echo):
    async with debugging(echo, size=(140, 50)) as user:
        await user.press("c", "6")
        assert user.main_screen.snapshot.exit is not None
        assert re.search(r"secs <0\.1> <1\.\d+>", user.rows("Timeline")[1])
        row = user.row("Timeline", "'echo 199.'")
        assert re.search(r"\d\.\d{3} +◆←─*● +▸ 'echo 199.'  <1\.\d+\.0> → <0\.1\.0>", row)
        await user.click("Timeline", "'echo 199.'")
        await user.press("right")
        assert "sent node 0 the message 'echo 199.'" in user.text("Timeline")
        await user.press("down", "left")
        assert (
            "sent node" not in user.text("Timeline") and user.pane("Timeline").item.payload == "'echo 199.'"
        )


@piloted
async def test_the_search_reaches_the_whole_history(echo):
    async with debugging(echo) as user:
        timeline = user.pane("Timeline")
        await user.press("c", "6", "/")
        await user.type("0.'")
        assert timeline.item.payload == "'echo 190.'"
        await user.press("[")
        assert timeline.item.payload == "'echo 180.'"
        await user.press("]", "]")
        assert timeline.item.payload == "'echo 0.'" and "'echo 0.'" in user.text("Timeline")
        await user.press("/")
        await user.type("nowhere")
        assert "No event matches" in user.notice


@piloted
async def test_a_filter_holds_across_runs_until_it_is_cleared(echo):
    async with debugging(echo) as user:
        timeline = user.pane("Timeline")
        await user.press("6", "=")
        await user.type("node 1 echo 7.")
        assert "No event matches" in user.text("Timeline")
        await user.press("c", "6")
        assert timeline.count() == 1 and "only node 1 echo 7." in user.rows("Timeline")[0]
        await user.press("=", "ctrl+u", "enter")
        assert timeline.count() > 1 and "only" not in user.rows("Timeline")[0]


@piloted
async def test_a_long_row_is_wrapped_where_there_is_room(echo):
    async with debugging(echo, size=(60, 24)) as user:
        await user.press("c", "6", "z", "=")
        await user.type("started main")
        assert user.pane("Timeline").count() == 1
        await user.press("=", "ctrl+u")
        await user.type("woken to be killed")
        assert "…" not in user.text("Timeline") and user.pane("Timeline").count() > 1
        assert "has ended" in user.text("Timeline")


@piloted
async def test_the_past_is_marked_until_the_present_is_reached(shop):
    async with debugging(shop) as user:
        await user.press("n", "n", "N")
        assert user.status.startswith(" past: ") and "P present" in user.text(user.main_screen.key_bar)
        await user.press("P")
        assert "past" not in user.status and "present" not in user.text(user.main_screen.key_bar)

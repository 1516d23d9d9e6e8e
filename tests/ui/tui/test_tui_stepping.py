"""Moving through a program, and what the status line, the nodes and the timeline then show."""

import re

from tui_driving import debugging, line_of, piloted


def columns(user, node=0):
    """The text of a node's stack and queues, and that of its heap, in a layout of two columns."""
    cells = [re.split("[│┃]", row) for row in user.rows("Nodes")[1:-1]]
    return ["\n".join(row[1 + 3 * node + part] for row in cells) for part in (0, 1)]


@piloted
async def test_steps_show_a_push_a_spill_and_a_wake(shop):
    async with debugging(shop) as user:
        assert "▶" in user.row("Source", "# first")
        await user.press("s", "s")
        stack, _ = columns(user)
        assert user.stop.reason == "started" and user.stop.text in user.status
        assert re.search(r"clerk:\d+ +▲ pushed *\n.<0\.1\.0> main", stack)
        assert "■" in user.row("Source", "# local future")

        await user.press("s")
        stack, heap = columns(user)
        assert "clerk" not in stack and re.search(r"clerk:\d+ +▼ spilled *\n. waits for", heap)
        assert "□" in user.row("Source", "# clerk waits")

        await user.press("s")
        assert "spilled" not in user.text("Nodes")
        await user.press("s")
        stack, heap = columns(user)
        assert re.search(r"clerk:\d+ +◆ woke", stack) and "clerk" not in heap


@piloted
async def test_next_stays_in_its_thread_and_capitals_go_back(shop):
    async with debugging(shop) as user:
        await user.press("n", "n", "n")
        assert "▶" in user.row("Source", "# served")
        await user.press("N")
        assert "▶" in user.row("Source", "# ring")
        await user.press("S")
        assert user.stop.reason == "blocked"
        await user.press("S")
        assert user.stop.reason == "started"
        await user.press("F")
        assert user.stop.thread == "<0.1.0>" and "▶" in user.row("Source", "# local future")
        await user.command(f"break {line_of(shop, '# first')}")
        await user.press("C")
        assert "▶" in user.row("Source", "# first")


@piloted
async def test_the_question_names_the_request_and_leaves_the_panes_in_view(write):
    program = write("""
        from stackthreads import future, poll, run, touch

        def ask(number):
            return number  # asked

        async def client():
            return await touch(future(ask, 42, on=0))

        async def main():
            answer = future(client, on=1)
            for _ in range(3):
                poll()
            await touch(answer)

        run(main, nodes=2)
    """)
    async with debugging(program) as user:
        while not user.stop.question:
            await user.press("s")
        assert re.search(
            r"Trace this request\? +<1\.\d+\.0>: ask\(42\) .* s trace +n let it run", user.notice
        )
        assert "poll()" in user.text("Source") and "node 1" in user.text("Nodes")
        await user.click(user.main_screen.command_line.notice, "trace ", shift=1)
        assert "▶" in user.row("Source", "# asked") and "Trace" not in user.notice
        await user.press("S")
        assert user.stop.past and "Trace this request?" in user.notice
        await user.press("n")  # which meets the present on its way
        assert (user.stop.function, user.stop.past) == ("ask", False)
        assert "This is the present again." in user.text("Output")


@piloted
async def test_a_held_object_shows_its_queue_and_a_heap_frame_can_be_chosen(shop):
    async with debugging(shop, "break Till.pay", "run", size=(200, 60)) as user:
        while user.stop.reason != "queued":
            await user.press("s")
        assert re.search(r"Till 1\.1 held by <1\.\d+\.0>", user.text("Nodes"))
        assert f"1. {user.stop.thread} pay" in user.text("Nodes")
        await user.click("Nodes", "<0.1.0>")
        assert user.main_screen.snapshot.focus.thread == "<0.1.0>"
        assert "▷" in user.row("Source", "# report") and "answer = 42" in user.text("Variables")
        await user.press("right", "down", "enter")
        assert user.main_screen.snapshot.focus.node == 1 and "amount = 7" in user.text("Variables")


@piloted
async def test_mailboxes_timers_and_lost_nodes(write):
    program = write("""
        from stackthreads import run, send, sleep, spawn

        async def dozer():
            await sleep(60)

        async def main():
            send(spawn(dozer, daemon=True), "[b]hello")
            pass  # sent

        run(main, nodes=2)
    """)
    async with debugging(program, f"break {line_of(program, '# sent')}", "run", size=(200, 60)) as user:
        assert re.search(r"timer <0\.\d+\.0> in 60 s", user.text("Nodes"))
        assert "mailbox of <0." in user.text("Nodes") and "1. '[b]hello'" in user.text("Nodes")
        await user.command("stop-node 1")
        assert "✗ lost" in user.text("Nodes")
        await user.command("restart-node 1")
        assert "lost" not in user.text("Nodes")


@piloted
async def test_in_non_stop_mode_a_running_node_is_marked_and_its_messages_pile_up(write):
    program = write("""
        from stackthreads import run, self_pid, send, sleep, spawn

        async def ticker(to):
            while True:
                await sleep(0.05)
                send(to, "tick")

        async def main():
            spawn(ticker, self_pid(), on=1, daemon=True)
            await sleep(0.01)
            pass  # held

        run(main, nodes=2, transport="process")
    """)
    async with debugging(program, "set non-stop on", f"break {line_of(program, '# held')}", "run") as user:
        assert " running " in user.rows("Nodes")[0]
        await user.until(lambda: user.main_screen.snapshot.nodes[0].queues.message_count >= 3)
        assert "tick" in user.text("Nodes")


@piloted
async def test_many_nodes_fold_and_the_current_one_stays_in_view(write):
    program = write("""
        from stackthreads import Channel, future, run, spawn, touch

        async def sleeper():
            await touch(Channel())

        async def crowd():
            for _ in range(200):
                spawn(sleeper)
            pass  # full

        async def main():
            for node in range(16):
                await touch(future(crowd, on=node))

        run(main, nodes=16)
    """)
    async with debugging(
        program, f"break {line_of(program, '# full')} node 13", "run", size=(80, 24)
    ) as user:
        assert "node 13" in user.rows("Nodes")[0] and "16 nodes" in user.rows("Nodes")[0]
        assert re.search(r"▶ 13 +1 +200", user.text("Nodes"))
        await user.click("Nodes", " 12 ")
        assert "node 12" in user.rows("Nodes")[0]
        listed = len(user.main_screen.snapshot.nodes[12].heap.threads)
        await user.press("z", "down", "pagedown", "pagedown", "enter")
        assert len(user.main_screen.snapshot.nodes[12].heap.threads) > listed
        await user.press("8")
        assert "2,802 in all" in user.text("Threads")


@piloted
async def test_the_timeline_draws_arrows_shows_a_line_and_goes_back(shop):
    async with debugging(shop, "break Till.pay", "run", size=(200, 90)) as user:
        assert re.search("┠─*→▲", user.row("Timeline", "started clerk"))
        assert re.search("┠─*→◆", user.row("Timeline", "was woken by a reply"))
        assert re.search("●─*→▲", user.row("Timeline", "Till.pay(5,"))
        here = user.stop
        await user.click("Timeline", "in clerk spilled")
        assert user.pane("Source").cursor + 1 == line_of(shop, "# clerk waits") and user.stop == here
        await user.press("enter")
        assert user.stop.node == 0 and "was woken" not in user.text("Timeline")


@piloted
async def test_the_timeline_fetches_further_back_on_demand(write):
    program = write("""
        from stackthreads import future, run

        async def main():
            for _ in range(2000):
                future(int)
            pass  # end

        run(main)
    """)
    async with debugging(program, "break 6", "run") as user:
        latest = user.pane("Timeline").count()
        await user.press("6", "home")
        assert latest < user.pane("Timeline").count() == 4001
        assert user.pane("Timeline").item.text == "<0.1.0> started main"


@piloted
async def test_the_lanes_of_a_lost_node_end(write):
    program = write("""
        from stackthreads import receive, run, sleep, spawn, stop_node

        async def main():
            spawn(receive, on=1)
            await sleep(1)
            stop_node(1)
            await sleep(1)
            pass  # after

        run(main, nodes=2)
    """)
    async with debugging(program, f"break {line_of(program, '# after')}", "run", size=(200, 60)) as user:
        first, last = (row for row in user.rows("Timeline") if "was woken" in row)
        assert "┆" in first and "┆" not in last


@piloted
async def test_a_deadlock_opens_the_waits(write):
    program = write("""
        from stackthreads import Channel, future, reply, run, touch

        async def partner(box):
            await touch(await touch(box))

        async def main():
            first, second = Channel(), Channel()
            one, two = future(partner, first), future(partner, second)
            reply(first, two)
            reply(second, one)
            await touch(one)

        run(main)
    """)
    async with debugging(program, size=(80, 24)) as user:
        assert not user.pane("Waits").display
        await user.press("c")
        assert "deadlock" in user.status and "again: a cycle" in user.text("Waits")
        assert user.text("Waits").count("↻") == 3
        await user.click("Waits", "partner")
        assert "box = " in user.text("Variables") and "main" in user.text("Waits")


@piloted
async def test_auto_step_plays_up_to_a_breakpoint(shop):
    async with debugging(shop, f"break {line_of(shop, '# remote')}") as user:
        await user.press("+", "+", "+", "+")
        assert "32 steps a second" in user.notice
        await user.press("a")
        await user.until(lambda: user.stop.reason == "breakpoint")
        await user.settle()
        assert user.main_screen.snapshot.moves > 6 and "auto-step" not in user.status
        await user.press(*"-" * 6, "a")
        assert "auto-step 0.5/s" in user.status
        await user.press("a")
        assert "auto-step" not in user.status


@piloted
async def test_a_long_reason_goes_on_at_the_foot(write):
    async with debugging(write("raise ValueError('word ' * 16 + '[end]')"), "run", size=(80, 24)) as user:
        assert "ValueError: word" in user.status and "word [end]" in user.notice


@piloted
async def test_the_end_and_a_restart(shop):
    async with debugging(shop) as user:
        await user.press("c")
        assert "exited with code 0" in user.status and "<0.1.0> cash 112" in user.text("Output")
        await user.press("s")
        assert "not running" in user.notice
        shop.write_text("def broken(:\n")
        await user.press("r")
        assert "shop.py" in user.notice
        shop.write_text("edited = 1\n")
        await user.press("r")
        assert "▶ edited = 1" in user.text("Source")

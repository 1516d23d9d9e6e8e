"""Each kind of race is found, told and replayed."""

import pytest

FOUND = {
    "three_late_turns": ("AssertionError", "so that the timer for list.append fell due in the same turn"),
    "three_exact_delays": ("AssertionError", "the next step in turns_until_the_deadline"),
    "late_connection": ("AssertionError", r"b'set colour red\n' from the client of connection 1"),
    "late_job": ("AssertionError", "OS thread 1 came 0.02 s late, after the sleep in main"),
    "set_order": ("AssertionError", "sets of tasks and futures were in reverse order"),
    "stale_entry": ("AssertionError", "came 0.1 s late"),
    "unretrieved": ("KeyError", "asyncio only logs this"),
    "lock_order": ("Deadlocked", "OS thread 2 in both at lock_order.py:13"),
    "thread_spins": ("Spinning", "OS thread 1 in Worker.run"),
    "task_spins": ("Spinning", "in main at task_spins.py"),
    "loop_spins": ("OutOfTurns", "the program spins"),
}


@pytest.mark.parametrize("name", FOUND)
def test_a_race_is_found_told_and_replayed(stdb, racy, name):
    error, words = FOUND[name]
    code, text = stdb("explore", "--seconds", 60, "--out", "found.json", racy(name))
    assert code == 1 and f"\n{error}" in text and words in text, text
    assert "default schedule" not in text
    code, text = stdb("run", "--replay", "found.json", racy(name))
    assert code == 1 and error in text and "Departure" not in text, text


def test_the_story_of_three_late_turns_has_three_lines(stdb, racy):
    text = stdb("explore", "--seconds", 60, racy("three_exact_delays")).text
    assert text.count(" s late") == 3, text


def test_every_order_of_a_set_of_three_is_tried(stdb, program):
    for order in "021", "102", "120", "201":
        name = program(f"""
            done, _ = await asyncio.wait([asyncio.create_task(asyncio.sleep(0, name)) for name in "012"])
            assert "".join(task.result() for task in done) != "{order}"
        """)
        assert stdb("explore", "--policy", "exhaustive", name).code == 1


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("asyncio.get_running_loop().call_soon(int, 'x')\nawait asyncio.sleep(0)", "asyncio only logs this"),
        ("threading.Thread(target=int, args='x').start()", "It ended OS thread 1"),
        ("raise SystemExit(3)", "SystemExit"),
        ("await asyncio.sleep(float('inf'))", "Deadlocked"),
        ("threading.Thread(target=threading.Event().wait).start()", "Deadlocked"),
        ("lock = threading.Lock()\nlock.acquire()\nlock.acquire()", "Deadlocked"),
    ],
)
def test_what_counts_as_a_failure(stdb, program, body, words):
    code, text = stdb("explore", program(body))
    assert code == 1 and words in text, text


@pytest.mark.parametrize(
    ("wait", "words"),
    [
        ("await asyncio.Future()", "as in a deadlock"),
        ("while True: await asyncio.sleep(0)", "the program spins"),
    ],
)
def test_a_heartbeat_hides_neither_a_deadlock_nor_a_spin(stdb, program, wait, words):
    name = program(f"""
        async def beat():
            while True:
                await asyncio.sleep(0.001)

        beating = asyncio.create_task(beat())
        {wait}
    """)
    code, text = stdb("explore", "--steps", 4000, name)
    assert code == 1 and words in text, text


@pytest.mark.parametrize(
    ("fault", "words"),
    [("split", "was split: it gave only 2 of 5 bytes"), ("reset", "a reset of connection 1 came before")],
)
def test_a_fault_is_a_choice_only_when_asked_for(stdb, program, fault, words):
    name = program("""
        server = await asyncio.start_server(lambda reader, writer: writer.write(b"hello"), "127.0.0.1", 0)
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        assert await reader.read(5) == b"hello"
    """)
    assert stdb("explore", "--runs", 100, name).code == 0
    code, text = stdb("explore", "--faults", fault, "--out", "found.json", name)
    assert code == 1 and words in text, text
    code, text = stdb("run", "--replay", "found.json", name)
    assert code == 1 and "Departure" not in text

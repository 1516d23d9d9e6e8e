"""No correct program may fail."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

CORRECT = Path(__file__).with_name("correct")
SLOW = {"spin_that_ends": 4, "uvicorn_httpx": 15, "aiohttp_app": 40, "kernel_manners": 40, "polling": 40}


@pytest.mark.parametrize("name", sorted(path.stem for path in CORRECT.glob("*.py")))
def test_a_correct_program_passes_and_each_run_follows_its_plan(stdb, name):
    code, text = stdb("explore", "--runs", SLOW.get(name, 100), "--seconds", 60, CORRECT / f"{name}.py")
    assert code == 0 and text.startswith("No failure"), text
    assert "One run failed" not in text
    assert "did not follow" not in text or name == "spin_that_ends"


@pytest.mark.skipif(sys.platform != "linux", reason="the simulated sockets are Linux's")
def test_the_real_kernel_has_the_manners_of_the_simulated_one():
    done = subprocess.run([sys.executable, CORRECT / "kernel_manners.py"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_fixed_port_is_the_programs_own_though_another_process_has_it(stdb, program):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        name = program(f"""
            await asyncio.start_server(lambda _, writer: writer.write(b"mine"), "127.0.0.1", {port})
            reader, writer = await asyncio.open_connection("127.0.0.1", {port})
            assert await reader.readexactly(4) == b"mine"
        """)
        assert stdb("explore", "--runs", 60, name).code == 0
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_generous_timeout_never_fires_however_many_turns_could_be_late(stdb, program):
    name = program("""
        async def beat():
            while True:
                await asyncio.sleep(0.05)

        beating = asyncio.create_task(beat())
        async with asyncio.timeout(0.6):
            for _ in range(60):
                await asyncio.sleep(0.001)
    """)
    assert stdb("explore", "--policy", "uniform", "--runs", 100, name).code == 0


def test_time_passes_for_a_child_process_as_it_does_for_the_program(stdb, program):
    name = program(
        "await asyncio.to_thread(subprocess.run, ['sleep', '0.05'], timeout=20)", "import subprocess"
    )
    code, text = stdb("explore", "--allow-effects", "--runs", 3, name)
    assert code == 0, text


def test_a_long_computation_in_an_os_thread_is_no_spin_and_outlasts_no_timeout(stdb, program):
    before = """
        def work():
            done, end = [0], time.thread_time() + 0.7
            while time.thread_time() < end:
                done[0] += 1
    """
    code, text = stdb(
        "explore", "--runs", 1, program("await asyncio.wait_for(asyncio.to_thread(work), 90)", before)
    )
    assert code == 0, text


@pytest.mark.skipif(shutil.which("openssl") is None, reason="it makes the certificate")
def test_tls_works_for_a_loop_and_for_a_blocking_socket(stdb, program, tmp_path):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    before = """
        import socket, ssl
        ours, theirs = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        ours.load_cert_chain("cert.pem", "key.pem")
        theirs.load_verify_locations("cert.pem")

        def blocking(address):
            with theirs.wrap_socket(socket.create_connection(address), server_hostname="localhost") as sock:
                assert sock.recv(5) == b"hello"
            with theirs.wrap_socket(socket.socket(), server_hostname="localhost") as sock:
                sock.connect(address)
                assert sock.recv(5) == b"hello"
    """
    body = """
        server = await asyncio.start_server(lambda _, out: out.write(b"hello"), "127.0.0.1", 0, ssl=ours)
        address = server.sockets[0].getsockname()
        reader, writer = await asyncio.open_connection(*address, ssl=theirs, server_hostname="localhost")
        assert await reader.readexactly(5) == b"hello"
        await asyncio.to_thread(blocking, address)
    """
    code, text = stdb("explore", "--runs", 40, program(body, before))
    assert code == 0, text


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("await (await asyncio.start_server(print, '127.0.0.1', 0)).serve_forever()", "clients from outside"),
        ("asyncio.get_running_loop().add_signal_handler(15, print)\nawait asyncio.Future()", "a signal"),
        ("for count in range(10_000):\n    await asyncio.sleep(0)", "still at work"),
    ],
)
def test_a_program_that_is_only_not_over_cannot_be_explored(stdb, program, body, words):
    code, text = stdb("explore", "--steps", 2000, program(body))
    assert code == 2 and words in text


def test_an_exception_that_the_program_handles_is_no_failure(stdb, program):
    name = program("""
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda loop, context: None)
        loop.call_soon(int, "x")
        threading.excepthook = id
        threading.Thread(target=int, args="x").start()
        await asyncio.sleep(0.01)
    """)
    assert stdb("explore", "--runs", 30, name).code == 0

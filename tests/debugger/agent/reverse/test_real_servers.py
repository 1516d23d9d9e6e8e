"""Going back in a client of Redis, PostgreSQL and an HTTPS server, none of which may hear of it."""

import glob
import http.server
import os
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import threading

import pytest
from debugger_kit import play, until

SEARCHED = os.pathsep.join([*sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1:], os.environ["PATH"]])


def program(name):
    return shutil.which(name, path=SEARCHED) or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def redis(tmp_path):
    client, port = pytest.importorskip("redis"), free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            until(lambda: is_listening(port))
            with client.Redis("127.0.0.1", port) as connection:
                yield port, connection
        finally:
            server.terminate()


@pytest.fixture
def postgres():
    pytest.importorskip("asyncpg")
    user, port = "nobody" if os.getuid() == 0 else None, free_port()  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([program("initdb"), "-NA", "trust", "-U", "test", "data"], check=True, **quiet)
        command = [program("postgres"), "-FD", "data", "-h", "127.0.0.1", "-p", str(port), "-k", folder]
        with subprocess.Popen(command, **quiet) as server:
            try:
                ready = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]
                until(lambda: subprocess.call(ready) == 0)
                yield port
            finally:
                server.send_signal(signal.SIGQUIT)  # it would wait for its clients after SIGTERM


@pytest.fixture
def https(tmp_path):
    """Its port, and the client's port and the path of each request. `cert.pem` vouches for it."""
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    command = [program("openssl"), *words.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            requests.append((self.client_address[1], self.path))
            body = b"-5" if self.path == "/2" else b"10"
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n" + body)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server.server_port, requests
        server.shutdown()


def test_a_spoiled_variable_is_traced_back_while_the_connections_wait(
    stdb, write, tmp_path, redis, postgres, https
):
    path = write(f"""
        import asyncio, logging, ssl
        import aiohttp, asyncpg, redis.asyncio

        logging.basicConfig(filename="log", level=logging.INFO, format="%(asctime)s %(message)s")

        async def order(number, books, cache, db, web):
            async with web.get(f"https://localhost:{https[0]}/{{number}}") as response:
                price = int(await response.text())  # @price
            books["lowest"] = min(books["lowest"], price)  # @spoil
            count = await cache.incr("orders")  # @count
            await db.execute("insert into orders values ($1, pg_backend_pid())", number)
            logging.info("order %d of %d", number, count)

        async def main():
            books = {{"lowest": 10}}
            cache = redis.asyncio.Redis(host="localhost", port={redis[0]})
            db = await asyncpg.connect(host="localhost", port={postgres}, user="test", database="postgres")
            await db.execute("create table orders (number int, backend int)")
            connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile="cert.pem"))
            async with aiohttp.ClientSession(connector=connector) as web:
                for number in range(5):
                    await order(number, books, cache, db, web)
                try:
                    assert books["lowest"] > 0  # @fail
                except AssertionError:
                    await order(5, books, cache, db, web)
            print(*await db.fetchrow("select array_agg(number), count(distinct backend) from orders"))
            await db.close()
            await cache.aclose()

        asyncio.run(main())
    """)
    script = """
        break @fail
        run              -> breakpoint main @fail
        watch books["lowest"]
        reverse-continue -> watch order @spoil
        print number, price, books -> (2, -5, {'lowest': 10})
        delete
        reverse-next     -> step order @price
        next 2           -> step order @count
        next             -> step order 11
        print count      -> 3
        reverse-continue -> history <module> 1
        present          -> breakpoint main @fail
        continue         -> exit 0
        break @count
        reverse-continue -> breakpoint order @count
        print number     -> 5"""
    d = play(stdb(path, cwd=tmp_path, timeout=40), path, script)
    assert d.output == "[0, 1, 2, 3, 4, 5] 1\n"
    assert https[1] == [(https[1][0][0], f"/{number}") for number in range(6)]
    assert redis[1].get("orders") == b"6"
    assert len((tmp_path / "log").read_text().splitlines()) == 6


CLIENTS = {
    "urllib": "import urllib.request\ndef get(): return urllib.request.urlopen(URL, context=TRUST).read()",
    "httpx": """
import asyncio, httpx
async def fetch():
    async with httpx.AsyncClient(verify=TRUST) as client:
        return [each.content for each in await asyncio.gather(client.get(URL), client.get(URL))][0]
def get(): return asyncio.run(fetch())""",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_other_clients_over_tls(stdb, write, tmp_path, https, client):
    head = f"import ssl\nURL = 'https://localhost:{https[0]}/'\n"
    head += "TRUST = ssl.create_default_context(cafile='cert.pem')"
    path = write(f"{head}\n{CLIENTS[client]}\nbody = get()  # @get\nlast = 1  # @last\n")
    d = play(
        stdb(path, cwd=tmp_path, env={"no_proxy": "*"}),
        path,
        "tbreak @last\nrun -> breakpoint <module> @last",
    )
    heard = list(https[1])
    play(d, path, "rn -> step <module> @get\nrc -> history <module> 1\ncontinue -> exit 0")
    assert https[1] == heard != []

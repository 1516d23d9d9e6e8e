"""A blocking server in OS threads, and a client under `uvloop.run`."""

import asyncio
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import uvloop


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path.encode())


async def main(port):
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:

        async def fetch(path):
            async with session.get(path) as response:
                return await response.text()

        assert await asyncio.gather(fetch("/a"), fetch("/b")) == ["/a", "/b"]


with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
    threading.Thread(target=server.serve_forever).start()
    uvloop.run(main(server.server_port))
    server.shutdown()

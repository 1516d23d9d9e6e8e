"""uvicorn, which asks for uvloop, in an OS thread; and two blocking clients."""

import threading
import time
import urllib.request

import httpx
import uvicorn


async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": scope["path"].encode()})


server = uvicorn.Server(uvicorn.Config(app, port=18082, log_level="error", lifespan="off"))
thread = threading.Thread(target=server.run)
thread.start()
while not server.started:
    time.sleep(0.01)
with httpx.Client(verify=False, trust_env=False) as client:
    for path in "/a", "/b":
        assert client.get(f"http://127.0.0.1:18082{path}").text == path
with urllib.request.build_opener(urllib.request.ProxyHandler({})).open("http://localhost:18082/c") as answer:
    assert answer.read() == b"/c"
server.should_exit = True
thread.join()

"""FastAPI under uvicorn, with an endpoint that runs in an OS thread, and httpx as the client."""

import asyncio

import httpx
import uvicorn
from fastapi import FastAPI

app = FastAPI()


@app.get("/double/{number}")
def double(number: int):
    return 2 * number


async def main():
    server = uvicorn.Server(uvicorn.Config(app, port=18081, log_level="error"))
    serving = asyncio.create_task(server.serve())
    while not server.started:
        await asyncio.sleep(0.01)
    async with httpx.AsyncClient(base_url="http://127.0.0.1:18081", verify=False, trust_env=False) as client:
        for _ in range(2):
            answers = await asyncio.gather(*(client.get(f"/double/{number}") for number in range(3)))
            assert [answer.json() for answer in answers] == [0, 2, 4]
    server.should_exit = True
    await serving


if __name__ == "__main__":
    asyncio.run(main())

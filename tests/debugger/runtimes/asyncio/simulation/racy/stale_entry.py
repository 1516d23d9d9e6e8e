"""An entry can expire between the check and the read. There is no timer."""

import asyncio
import time


async def main():
    expires = time.monotonic() + 0.05
    if time.monotonic() < expires:
        await asyncio.sleep(0)
        assert time.monotonic() < expires


if __name__ == "__main__":
    asyncio.run(main())

"""The world around the real asyncio, made repeatable: the clock, OS threads and loopback connections.

asyncio itself is left alone, so its callbacks run in their usual order. Every loop and OS thread comes to
`ThreadScheduler.wait` when it would block, and that is where the search decides what happens next.
"""

"""The tasks of the real asyncio. Its loops run in the nodes of the threading runtime."""

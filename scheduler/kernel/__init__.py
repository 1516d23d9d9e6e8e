"""One stack, a heap of spilled threads, and the one way to start, block, wake and kill."""

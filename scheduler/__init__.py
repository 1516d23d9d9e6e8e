"""The runtime and its hooks. `node.py` is the kernel; each other file is one primitive or one service."""

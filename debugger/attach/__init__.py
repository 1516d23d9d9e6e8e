"""The engine's side of attaching to a process that is running. The agent's is `agent/attached.py`."""

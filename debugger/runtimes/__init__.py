"""What the debugger knows of each runtime, behind the protocol of `base.py`."""

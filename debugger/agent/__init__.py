"""The part of the debugger that runs inside the program's process."""

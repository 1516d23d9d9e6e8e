"""The front ends: command line, line prompt, TUI and editor adapter."""

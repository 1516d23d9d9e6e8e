"""Hearing of the statements that the program is about to run."""

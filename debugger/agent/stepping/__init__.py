"""Deciding where the program stops."""

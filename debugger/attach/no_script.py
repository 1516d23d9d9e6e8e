"""This stands for the main script of a process that has none: it ran `python -c`, or its file is gone."""

"""The same programs on each runtime. Each takes a size, and returns a result that the benchmark checks."""

RING = 503
SLOTS = 16
"""Of the bounded buffer, and of each between two stages of the bounded pipeline."""
STAGES = 4
CLIENTS = 100
"""Of the exclusive method, which yields while it holds its object, so that every call finds it busy."""
NEVER = 3600.0


def nap(number: int) -> float:
    """From 1 to 10 ms, in no order, and hardly ever the same twice."""
    return 0.001 + number * 0.618033988749895 % 1 * 0.009

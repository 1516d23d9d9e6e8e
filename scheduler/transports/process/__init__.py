"""The `process` transport: a forked OS process for each node."""

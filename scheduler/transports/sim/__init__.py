"""The `sim` transport: all nodes in one process, taking turns by a virtual clock."""

"""All that only Python 3.11 needs, for want of `sys.monitoring`."""

"""Our own runtime. No other part of the debugger imports the scheduler."""

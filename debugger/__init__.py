"""The debugger: its engine, commands and test driver."""

"""Write commands.md from the command table."""

from pathlib import Path

from stackthreads.debugger.commands import reference

Path(__file__).with_name("commands.md").write_text(reference(), encoding="utf-8")

"""Make docs/screenshot.svg: the bank sample, as a deposit queues behind a withdrawal."""

import asyncio
import os
import re
from pathlib import Path

from stackthreads.debugger.protocol import Program
from stackthreads.ui.tui.app import DebuggerApp
from stackthreads.ui.tui.drawing.themes import DARK
from stackthreads.ui.tui.worker import Worker

DOCS = Path(__file__).resolve().parent
COMMANDS = [
    "break Account.deposit",
    "next 3",
    "step",
    "step",
    "display self.balance",
    "print self.balance + amount",
]
SIZE = (132, 42)
FONTS = '"Fira Code", Menlo, "DejaVu Sans Mono", Consolas, monospace; font-feature-settings: "calt" 0'


async def draw() -> str:
    with Worker(Program(str(DOCS.parent / "samples" / "bank.py"))) as worker:
        app = DebuggerApp(worker)
        app.theme = DARK.name
        async with app.run_test(size=SIZE) as pilot:
            for command in ["", *COMMANDS]:
                if command:
                    worker.run(command, typed=command.startswith(("break", "print")))
                while worker.busy:
                    await pilot.pause()
            await pilot.press("escape")
            await pilot.pause()
            return app.export_screenshot(title="stdb samples/bank.py")


def make(path: Path) -> None:
    picture = asyncio.run(draw())
    # A picture in a page may not fetch fonts, so name some that people have.
    picture = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", picture, flags=re.DOTALL)
    picture = picture.replace("Fira Code, monospace", FONTS).replace("<svg ", '<svg xml:space="preserve" ', 1)
    path.write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    make(DOCS / "screenshot.svg")

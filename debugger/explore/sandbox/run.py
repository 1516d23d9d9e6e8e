"""What each run starts with, and what is undone after it."""

from __future__ import annotations

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence

from ...processes import adopt_orphans, kill_children
from . import descriptors
from .guard import Guard


class RunSandbox:
    """In the block, a run has an empty temporary folder of its own, and the guard is on."""

    def __init__(self, root: str, guard: Guard, inherited_files: Sequence[int]) -> None:
        self.guard = guard
        self._root = root
        self._files = inherited_files
        self._pid = self._runs = 0
        self._folder = ""
        self._cwd = os.getcwd()
        self._environment: dict[str, str] = {}
        sys.dont_write_bytecode = True
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
        tempfile.tempdir = root

    def __enter__(self) -> None:
        if self._pid != os.getpid():
            self._settle_in()
        if self._runs < 2:
            os.mkdir(self._folder)
        self._runs += 1
        self.guard.begin()

    def __exit__(self, *details: object) -> None:
        self.guard.end()
        kill_children()
        if self.guard.changed_process:
            os.chdir(self._cwd)
            os.environ.clear()
            os.environ.update(self._environment)
        atexit._clear()  # the handlers would never run, and they hold the run's objects
        # A process that makes one run leaves no folder. One that makes many keeps its own while it is empty.
        if self._runs == 1 or not os.path.isdir(self._folder) or os.listdir(self._folder):
            shutil.rmtree(self._folder, ignore_errors=True)
            if self._runs > 1:
                os.makedirs(self._folder, exist_ok=True)

    def _settle_in(self) -> None:
        self._pid, self._runs = os.getpid(), 0
        adopt_orphans()
        tempfile.tempdir = self._root
        descriptors.copy_files(self._files)
        self._folder = tempfile.tempdir = os.environ["TMPDIR"] = os.path.join(self._root, str(self._pid))
        self._environment = dict(os.environ)

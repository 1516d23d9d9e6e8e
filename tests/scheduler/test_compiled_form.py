"""What must not depend on whether the kernel is compiled, and how the form is chosen."""

import inspect
import os
import runpy
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from runtime_kit import echo, script

from stackthreads import Channel, Future, future, reply, run
from stackthreads.scheduler import compiled, view


def test_a_build_is_used_only_while_every_source_is_as_it_was(tmp_path, monkeypatch):
    monkeypatch.delenv("STACKTHREADS_COMPILED", raising=False)
    folder = shutil.copytree(
        compiled.FOLDER, tmp_path / "s", ignore=shutil.ignore_patterns("_built", "*.pyc")
    )

    def layout():
        return runpy.run_path(str(folder / "compiled.py"))

    assert "has not been compiled" in layout()["FORM"]
    (folder / compiled.BUILT).mkdir()
    for name in "kernel/node.py", "kernel/native.pyx", "kernel/native.h", "primitives/channel.pxd":
        (folder / compiled.STAMP).write_text(layout()["fingerprint"]())
        assert layout()["IS_COMPILED"]
        with open(folder / name, "a") as file:
            file.write("\n")
        assert "has changed" in layout()["FORM"]


@pytest.mark.parametrize("wish", ["0", ""])
def test_the_form_that_is_named_is_that_of_every_module(wish):
    names = [name[:-4].replace(os.sep, ".") for name in compiled.sources() if name.endswith(".pxd")]
    program = (
        "import sys; from stackthreads.scheduler.compiled import IS_COMPILED\n"
        f"files = [sys.modules['stackthreads.scheduler.' + name].__file__ for name in {names}]\n"
        "print(IS_COMPILED, *{not file.endswith('.py') for file in files})"
    )
    environment = {**os.environ, "STACKTHREADS_COMPILED": wish}
    answer = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True, timeout=60)
    assert answer == "False False\n" or (answer == "True True\n" and not wish)


def test_the_kernels_frames_name_its_real_files():
    with pytest.raises(TypeError) as caught:
        run(lambda: reply(None, 1))
    raiser = traceback.extract_tb(caught.tb)[-1]
    assert view.in_runtime(raiser.filename) and Path(raiser.filename).name == "channel.py"
    assert raiser.line.startswith("raise TypeError")


def test_operations_and_types_can_be_inspected():
    assert list(inspect.signature(future).parameters) == ["fn", "args", "on"]
    assert reply.__doc__.startswith("Put a value")
    assert Future[int].__origin__ is Future and run(lambda: type(Channel[int](1))) is Channel
    assert run(lambda: (future(echo, 1).note, Channel().note)) == (None, None)


def test_a_long_chain_of_futures_is_freed_without_a_crash(tmp_path):
    program = """
        def main():
            link = None
            for _ in range(300_000): link = future(lambda value: value, link)
        go(main)
    """
    assert script(tmp_path, program) == (0, "", "")


def test_importing_the_runtime_leaves_the_slow_modules_alone():
    program = (
        "import sys; before = {*sys.modules}; from stackthreads import *; print(*{*sys.modules} - before)"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60).split()
    assert "stackthreads.scheduler" in imported and {"asyncio", "dataclasses", "inspect"}.isdisjoint(imported)

import textwrap
from typing import NamedTuple

import pytest

from stackthreads.ui.explore import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """`stdb explore` in an empty folder, without the second interpreter that fixes the hash seed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONHASHSEED", "0")

    def call(*words):
        code = main([str(word) for word in words])
        return Result(code, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    def write(text, name="program.py"):
        (tmp_path / name).write_text("from stackthreads import *\n" + textwrap.dedent(text), encoding="utf-8")
        return name

    return write

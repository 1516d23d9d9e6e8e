import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    """Write a program, less its indentation, and return its path."""

    def write(source, name="program.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
        return path

    return write

"""The manual's examples run, and say what the manual says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from stackthreads.debugger.commands import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
EXAMPLES = [
    pytest.param(*match.groups(), id=f"{page.stem}-{index}")
    for page in PAGES
    for index, match in enumerate(EXAMPLE.finditer(page.read_text(encoding="utf-8")))
]


@pytest.mark.parametrize(("source", "output"), EXAMPLES)
def test_example(tmp_path, source, output):
    path = tmp_path / "example.py"
    path.write_text(source, encoding="utf-8")
    command = [sys.executable, *(["-m", "pytest"] if "def test_" in source else []), path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stdout + done.stderr
    assert output is None or done.stdout == output


def test_the_tutorial_is_a_true_transcript(stdb):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    transcript = "".join(re.findall(r"```stdb\n(.*?)```", page, re.DOTALL))
    d = stdb(ROOT / "samples" / "bank.py")
    for command in re.findall(r"^\(stdb\) (.*)", transcript, re.MULTILINE):
        d.command(command)
    assert d.transcript == transcript != ""


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", prose):
        text = (page.parent / target if target else page).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_architecture_names_files_that_exist():
    paths = [f"/{path.relative_to(ROOT)}{'/' * path.is_dir()}" for path in ROOT.glob("[a-z]*/**/*")]
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = re.findall(r"`(\w[\w/]*(?:\.py|/))`", page)
    assert named and [name for name in named if not any(path.endswith(f"/{name}") for path in paths)] == []

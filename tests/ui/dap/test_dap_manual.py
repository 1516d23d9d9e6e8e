"""The page for editors, and the extension for VS Code, against the adapter."""

import json
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "editors.md").read_text("utf-8")


def test_the_pages_launch_configuration_runs(editor, tmp_path):
    (configuration,) = json.loads(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1])["configurations"]
    shutil.copy(ROOT / "samples" / "bank.py", tmp_path)
    editor.ask("launch", **configuration)
    assert editor.go("configurationDone")["reason"] == "entry"
    assert editor.finish() == 0
    assert "after the deposit: 75" in editor.output("stdout")


def test_the_page_the_extension_and_the_adapter_know_the_same_settings(editor):
    manifest = json.loads((ROOT / "editors" / "vscode" / "package.json").read_text("utf-8"))
    (debugger,) = manifest["contributes"]["debuggers"]
    offered = debugger["configurationAttributes"]["launch"]["properties"].keys()
    section = PAGE.partition("## Launch settings")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert {name for row in rows for name in re.findall(r"`(\w+)`", row)} == offered
    for name in offered:
        assert f"`{name}` must be" in editor.refusal("launch", **{"program": "any.py", name: 1.5})

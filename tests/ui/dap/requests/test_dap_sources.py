"""Source by path, by URI and by reference."""

import pytest
from dap_kit import SHOP


@pytest.mark.parametrize("change", ["edited", "deleted"])
def test_the_text_that_runs_is_served_when_the_file_no_longer_holds_it(editor, change):
    editor.run_to(SHOP, "first")
    ring = editor.line("ring")
    assert editor.frames()[0]["source"] == {"name": editor.path.name, "path": str(editor.path)}
    if change == "edited":
        editor.path.write_text(f"# one line more\n{SHOP}", "utf-8")
    else:
        editor.path.unlink()
    source = editor.frames()[0]["source"]
    assert ("path" in source) == (change == "edited")
    assert editor.ask("source", sourceReference=source["sourceReference"])["content"] == SHOP
    assert editor.ask("source", source=source, sourceReference=0)["content"] == SHOP
    (mark,) = editor.ask("setBreakpoints", source=source, breakpoints=[{"line": ring}])["breakpoints"]
    assert (mark["verified"], mark["source"]) == (True, source)
    editor.go("continue")
    assert (editor.frames()[0]["line"], editor.frames()[0]["source"]) == (ring, source)
    assert "no source 99" in editor.refusal("source", sourceReference=99)


def test_a_new_run_shows_the_file_again(editor):
    editor.run_to(SHOP, "first")
    editor.path.write_text(f"{SHOP}# the end\n", "utf-8")
    old = editor.frames()[0]["source"]
    editor.type("run")
    editor.stopped()
    assert "sourceReference" not in editor.frames()[0]["source"]
    assert editor.ask("source", sourceReference=old["sourceReference"])["content"] == SHOP


def test_an_editor_that_names_files_by_uri(editor):
    editor.launch(SHOP, {"pathFormat": "uri"})
    uri = editor.path.as_uri()
    assert "%20" in uri
    assert editor.ask("setBreakpoints", source={"path": uri}, lines=[editor.line("ring")])["breakpoints"]
    assert "not the URI of a file" in editor.refusal("setBreakpoints", source={"path": "untitled:1"})
    editor.go("configurationDone")
    assert (editor.at(), editor.frames()[0]["source"]["path"]) == ("ring", uri)


HELPER = "def helper(n):\n    n += 1\n    return n\n"
LOADERS = {
    "zipped": """
import sys, zipfile
with zipfile.ZipFile("my lib.zip", "w") as archive:
    archive.writestr("packed.py", TEXT)
sys.path.insert(0, "my lib.zip")
from packed import helper
""",
    "generated": """
import linecache
linecache.cache["<made>"] = len(TEXT), None, TEXT.splitlines(True), "<made>"
exec(compile(TEXT, "<made>", "exec"))
""",
}


@pytest.mark.parametrize("kind", LOADERS)
def test_code_with_no_file_is_served_and_takes_breakpoints(editor, kind):
    editor.run_to(f"TEXT = {HELPER!r}{LOADERS[kind]}helper(1)  # call\n", "call")
    editor.go("stepIn")
    source = editor.frames()[0]["source"]
    assert "path" not in source
    assert editor.ask("source", source=source, sourceReference=source["sourceReference"])["content"] == HELPER
    editor.ask("setBreakpoints", source=source, breakpoints=[{"line": 3}])
    assert editor.go("continue")["reason"] == "breakpoint"
    assert (editor.frames()[0]["line"], editor.frames()[0]["source"], editor.type("n")) == (3, source, "2")

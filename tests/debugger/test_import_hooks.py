import importlib
import importlib.machinery
import importlib.util
import sys
import traceback

import pytest

from stackthreads.debugger.import_hooks import when_imported


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    path = tmp_path / "awaited_module.py"
    path.write_text("value = 7\n")
    yield path
    sys.modules.pop(path.stem, None)


def test_the_callback_runs_once_after_the_code_and_leaves_no_trace(source):
    seen, finders = [], sys.meta_path[:]
    when_imported(source.stem, lambda module: seen.append(module.value))
    importlib.util.find_spec(source.stem)
    assert seen == [] and sys.meta_path == finders
    module = importlib.import_module(source.stem)
    importlib.reload(module)
    assert seen == [7]
    assert type(module.__loader__) is importlib.machinery.SourceFileLoader


def test_a_loaded_module_is_reported_at_once():
    seen = []
    when_imported("sys", seen.append)
    assert seen == [sys]


def test_a_finder_put_in_front_does_not_hide_the_import(source, monkeypatch):
    seen = []
    when_imported(source.stem, seen.append)
    monkeypatch.setattr(sys, "meta_path", [importlib.machinery.PathFinder, *sys.meta_path])
    assert [__import__(source.stem)] == seen
    assert type(seen[0].__spec__) is importlib.machinery.ModuleSpec


def test_a_failed_import_has_its_own_traceback_and_the_next_one_counts(source):
    seen = []
    when_imported(source.stem, seen.append)
    source.write_text("1 / 0\n")
    with pytest.raises(ZeroDivisionError) as caught:
        __import__(source.stem)
    assert [frame.filename for frame in traceback.extract_tb(caught.tb)] == [__file__, str(source)]
    assert seen == []
    source.write_text("value = 8\n")
    assert [__import__(source.stem)] == seen

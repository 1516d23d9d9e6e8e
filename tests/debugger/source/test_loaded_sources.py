"""The debugger goes by the text that was loaded, wherever it came from."""

import py_compile
import shutil
import zipfile

import pytest
from debugger_kit import play

from stackthreads.debugger import CommandError
from stackthreads.debugger import records as r
from stackthreads.debugger.program import Program
from stackthreads.debugger.source.locations import Sources

LIBRARY = "def divide(x):\n    y = x - 2\n    return 1 / y\n"
USES = "import library\nbreakpoint()\nlibrary.divide(1)\nlibrary.divide(2)\n"


def listed(d, what):
    (listing,) = (record for record in d.command(f"list {what}") if isinstance(record, r.Listing))
    return "".join(f"{line}\n" for line in listing.lines)


def notes(records):
    return [record.text for record in records if isinstance(record, r.Note) and "disk" in record.text]


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("edit", ["\n\n\n" + LIBRARY, "not Python (", None])
def test_a_module_that_is_edited_or_deleted_once_loaded(stdb, write, edit, cached):
    library = write(LIBRARY, "library.py")
    if cached:
        py_compile.compile(library)
    d = stdb(write(USES))
    d.run()
    library.unlink() if edit is None else library.write_text(edit)
    assert len(notes(d.command("break library.py:3"))) == 1
    moved = d.command("continue")
    assert (moved[-1].function, moved[-1].line, moved[-1].source) == ("divide", 3, "    return 1 / y")
    assert not notes(moved) and listed(d, "divide") == LIBRARY


def test_the_script_itself_may_be_edited(stdb, write):
    d = stdb(path := write("breakpoint()\nfirst = 1\nsecond = 2\n"))
    d.run()
    path.write_text("\n\nother = 0\n")
    assert [d.command("next")[-1].source for _ in range(2)] == ["first = 1", "second = 2"]


def test_a_module_that_is_reloaded_has_its_new_text_and_old_functions_keep_theirs(stdb, write):
    library = write(LIBRARY, "library.py")
    source = "import importlib, library\nold = library.divide\nbreakpoint()\nimportlib.reload(library)\n"
    d = stdb(path := write(source + "library.divide(1)  # @new\nold(1)  # @old\n"))
    d.run()
    library.write_text("\n\n\n" + LIBRARY)
    assert listed(d, "library.py:1") == LIBRARY
    play(d, path, "break program.py:@new\ncontinue -> breakpoint <module> @new")
    assert d.command("step")[-1].source == "    y = x - 2"
    stops = [d.command("step")[-1] for _ in range(3)]
    assert [(stop.function, stop.line) for stop in stops] == [("divide", 6), ("<module>", 6), ("divide", 2)]


def test_a_module_that_is_edited_before_it_is_loaded_has_its_new_text(stdb, write):
    library = write(LIBRARY, "library.py")
    d = stdb(write("breakpoint()\nimport library\nlibrary.divide(1)\n"))
    d.run()
    assert listed(d, "divide") == LIBRARY
    library.write_text("\n" + LIBRARY)
    d.command("break divide")
    assert d.cont().line == 3


MAKERS = {
    "zipped": "import sys; sys.path.insert(0, __file__ + '.zip'); import library",
    "registered": f"""
import linecache, types
linecache.cache["<made>"] = 0, None, {LIBRARY.splitlines(True)}, "<made>"
library = types.ModuleType("library")
exec(compile({LIBRARY!r}, "<made>", "exec"), vars(library))""",
    "registered late, as a file": f"""
import linecache, types
library = types.ModuleType("library")
exec(compile({LIBRARY!r}, "made.py", "exec"), vars(library))
linecache.cache["made.py"] = 0, None, {LIBRARY.splitlines()}, "made.py" """,
    "from a loader": f"""
import importlib.abc, importlib.util, sys
class Loader(importlib.abc.ExecutionLoader):
    get_filename = lambda self, name: "memory:library"
    get_source = lambda self, name: {LIBRARY!r}
    is_package = lambda self, name: False
    def find_spec(self, name, *rest):
        return importlib.util.spec_from_loader(name, self) if name == "library" else None
sys.meta_path.append(Loader())
import library""",
}


@pytest.fixture(params=MAKERS)
def unstored(request, stdb, write):
    path = write(USES.replace("import library", MAKERS[request.param]))
    with zipfile.ZipFile(f"{path}.zip", "w") as archive:
        archive.writestr("library.py", LIBRARY)
    d = stdb(path)
    d.run()
    return d


def test_code_that_is_in_no_file_is_stepped_listed_and_shown_after_a_failure(unstored):
    stop = [unstored.command("step")[-1] for _ in range(2)][-1]
    assert (stop.function, stop.source) == ("divide", "    y = x - 2")
    assert listed(unstored, "divide") == LIBRARY
    stop = unstored.cont()
    assert (stop.reason, stop.function, stop.source) == ("exception", "divide", "    return 1 / y")


def test_code_that_is_in_no_file_has_breakpoints_that_outlast_the_run(unstored):
    unstored.command("break divide")
    assert unstored.cont().function == "divide"
    unstored.run()
    assert (stop := unstored.cont()).reason == "breakpoint" and stop.function == "divide"


@pytest.mark.parametrize("location", ["divide", "library.divide", "library.py:2", "lib.zip/library.py:2"])
def test_a_breakpoint_is_set_in_a_zipped_module_before_it_is_loaded(stdb, write, tmp_path, location):
    with zipfile.ZipFile(tmp_path / "lib.zip", "w") as archive:
        archive.writestr("library.py", LIBRARY)
    d = stdb(write("import library\nlibrary.divide(1)\n"), env={"PYTHONPATH": str(tmp_path / "lib.zip")})
    d.command(f"break {location}")
    assert d.run().function == "divide"


def test_a_zipped_application_is_debugged(stdb, tmp_path):
    with zipfile.ZipFile(tmp_path / "app.pyz", "w") as archive:
        archive.writestr("library.py", LIBRARY)
        archive.writestr("__main__.py", "import library\nlibrary.divide(1)\n")
    d = stdb(tmp_path / "app.pyz")
    d.command("break divide")
    assert d.start().source == "import library"
    assert d.cont().function == "divide"


def test_what_a_library_generates_is_stepped_over(stdb, write, tmp_path):
    write(MAKERS["registered"], "site-packages/maker.py")
    source = """
        import dataclasses, maker
        Point = dataclasses.make_dataclass("Point", ["x"])
        maker.library.divide(Point(1).x)  # @call
        last = 1  # @last
    """
    d = stdb(path := write(source), env={"PYTHONPATH": str(tmp_path / "site-packages")})
    play(d, path, "break @call\nrun -> breakpoint <module> @call\nstep -> step <module> @last")
    play(d, path, "break <made>:2\ndelete 1\nrun -> breakpoint divide 2")


def test_a_method_is_found_where_it_is_inherited_from(stdb, write):
    write("class Base:\n    def work(self):\n        return 1\n", "base.py")
    path = write(
        """
        import base
        class Left(base.Base): pass
        class Right(base.Base):
            def work(self):
                return super().work()  # @right
        class Both(Left, Right): pass
        Both().work()
        """
    )
    d = play(stdb(path), path, "break Both.work\nbreak Left.work\nrun -> breakpoint Right.work @right")
    assert d.cont().function == "Base.work"
    with pytest.raises(CommandError, match="no function named"):
        d.command("break Left.rest")


def test_a_file_is_outdated_only_if_it_was_edited_before_it_was_loaded(write):
    main, loaded, later = (
        str(write(LIBRARY, f"{name}.py").resolve()) for name in ("main", "loaded", "later")
    )

    def ask(request, path):
        return LIBRARY.encode() if path == loaded else None

    sources = Sources(Program(main), ask, lambda record: None)
    for path in main, loaded, later:
        sources.read(path)
    for name in "loaded.py", "later.py":
        write("edited = True\n", name)
    assert (sources.outdated(), sources.outdated()) == ([later], [])


def test_bytecode_that_was_copied_with_its_folder_does_not_bring_the_old_file_along(stdb, write, tmp_path):
    py_compile.compile(write(LIBRARY, "old/library.py"))
    write(USES, "old/main.py")
    d = stdb(shutil.copytree(tmp_path / "old", tmp_path / "new") / "main.py")
    d.run()
    assert [place.file for place in d.break_at("divide").places] == ["library.py"]

"""Each kind of breakpoint that an editor can set."""

from dap_kit import SHOP

FAILING = """
from stackthreads import future, run, touch

async def risky():
    try:
        {}["key"]  # handled
    except KeyError:
        pass
    try:
        int("x")  # wanted
    except ValueError:
        pass
    divisor = 0
    return 1 / divisor  # fatal

async def main():
    await touch(future(risky))  # fork

run(main)
"""


def test_a_line_moves_to_a_statement_and_a_bad_one_says_why(editor):
    editor.launch(SHOP)
    wishes = [
        {"line": editor.line("a comment")},
        {"line": 999},
        {"line": 7, "condition": "n =="},
        {"line": 7, "hitCondition": "often"},
        {"line": 7, "logMessage": "{n"},
    ]
    moved, *bad = editor.ask("setBreakpoints", source={"path": str(editor.path)}, breakpoints=wishes)[
        "breakpoints"
    ]
    assert moved["verified"] and moved["line"] == editor.line("a comment") + 1
    for answer, words in zip(bad, ["no line 999", "bad condition", "bad hit", "bad log"], strict=True):
        assert not answer["verified"] and words in answer["message"]
    stop = editor.go("configurationDone")
    assert (stop["reason"], stop["hitBreakpointIds"]) == ("breakpoint", [moved["id"]])


def test_conditions_and_hit_counts(editor):
    editor.launch(SHOP)
    editor.mark("loop", condition="turn == 1")
    editor.go("configurationDone")
    assert editor.type("turn") == "1"
    (mark,) = editor.mark("loop", hitCondition=">1")
    editor.go("continue")
    assert editor.type("turn") == "3"
    assert editor.mark("loop", hitCondition=">1") == [mark]  # sent again, it does not count afresh
    editor.go("continue")
    assert editor.type("turn") == "4"


def test_a_log_point_prints_and_does_not_stop(editor):
    editor.launch(SHOP)
    editor.mark(
        "loop", condition="turn > 2", logMessage="""{{it's}} {turn}: {stock["tea"]} { {1: '}'} } 5%"""
    )
    assert editor.finish("configurationDone") == 0
    assert "{it's} 3: [1, 2, 3] {1: '}'} 5%\n{it's} 4: " in editor.output("console")
    assert "{it's} 2" not in editor.output("console")


def test_function_breakpoints(editor):
    editor.launch(SHOP)
    wishes = [{"name": "double"}, {"name": "clerc"}]
    found, missing = editor.ask("setFunctionBreakpoints", breakpoints=wishes)["breakpoints"]
    assert found["line"] == editor.line("double")
    assert not missing["verified"] and "did you mean clerk?" in missing["message"]
    editor.mark()
    assert editor.go("configurationDone")["reason"] == "function breakpoint"
    assert editor.at() == "double"


def test_raised_and_uncaught_exceptions_and_events(editor):
    editor.launch(FAILING)
    options = [{"filterId": "throw", "condition": "ValueError"}, {"filterId": "nonsense"}]
    answers = editor.ask("setExceptionBreakpoints", filters=["uncaught", "future"], filterOptions=options)
    assert [answer["verified"] for answer in answers["breakpoints"]] == [True, True, True, False]
    assert "starts <0.2.0> in risky" in editor.go("configurationDone")["description"]
    assert (editor.go("continue")["reason"], editor.at()) == ("exception", "wanted")
    assert editor.ask("exceptionInfo", threadId=editor.thread)["breakMode"] == "always"
    assert (editor.go("continue")["reason"], editor.at()) == ("exception", "fatal")
    info = editor.ask("exceptionInfo", threadId=editor.thread)
    assert (info["exceptionId"], info["breakMode"]) == ("ZeroDivisionError", "unhandled")
    assert editor.thread in editor.threads().values()
    assert editor.children(editor.scope())["divisor"]["value"] == "0"
    assert editor.finish() == 1


def test_uncaught_exceptions_can_be_let_through(editor):
    editor.launch(FAILING)
    editor.ask("setExceptionBreakpoints", filters=[])
    assert editor.finish("configurationDone") == 1
    assert "ZeroDivisionError" in editor.output("stderr")


def test_a_deadlock_stops_and_says_who_waits(editor):
    editor.launch(SHOP.replace("reply(bell, 21)", "pass"))
    assert editor.go("configurationDone")["reason"] == "exception"
    info = editor.ask("exceptionInfo", threadId=editor.thread)
    assert info["exceptionId"] == "Deadlock" and "<0.2.0> in clerk" in info["description"]


def test_commands_and_the_editor_share_the_table(editor):
    stop = editor.run_to(SHOP, "first", commands=["break double"])
    (number,) = stop["hitBreakpointIds"]
    editor.type(f"disable {number}")
    assert editor.event("breakpoint")["breakpoint"]["verified"] is False
    editor.type(f"delete {number}")
    assert editor.event("breakpoint")["reason"] == "removed"
    editor.mark()
    editor.go("continue")
    assert editor.at() == "double"


def test_the_editor_gets_back_its_own_paths_and_line_numbers(editor, tmp_path):
    editor.path.write_bytes(b"\xef\xbb\xbf" + SHOP.replace("\n", "\r\n").encode())
    link = tmp_path / "link.py"
    link.symlink_to(editor.path)
    editor.ask("initialize", adapterID="stdb", linesStartAt1=False, columnsStartAt1=False)
    editor.ask("launch", program=str(link))
    editor.ask("setBreakpoints", source={"path": str(link)}, breakpoints=[{"line": editor.line("ring") - 1}])
    editor.go("configurationDone")
    top = editor.frames()[0]
    assert (top["source"]["path"], top["line"], top["column"]) == (str(link), editor.line("ring") - 1, 0)


def test_a_breakpoints_commands_run_and_only_the_last_stop_is_announced(editor):
    editor.run_to(SHOP, "first")
    for line in "break double", "commands", "print n * 100":
        editor.type(line)
    assert "type `end`" in editor.refusal("next", threadId=editor.thread)
    editor.type("continue\nend")
    editor.mark("last")
    editor.go("continue")
    assert editor.at() == "last"
    assert "2100\n" in editor.output("console")

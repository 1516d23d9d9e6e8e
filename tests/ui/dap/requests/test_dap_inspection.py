"""Threads, frames, variables and the debug console."""

import pytest
from dap_kit import SHOP, SPINNER

CROWD = """
from stackthreads import Channel, future, reply, run, touch

async def member(number, gate):
    await touch(gate)

async def loner():
    await touch(Channel())

def dive(depth):
    if depth:
        return dive(depth - 1)
    return 0  # bottom

async def main():
    gate = Channel()
    crowd = [future(member, number, gate) for number in range(3000)]
    future(loner)
    dive(500)

run(main)
"""

CHAINED = """
def lookup(key):
    return {}[key]

def load():
    try:
        lookup("z")
    except KeyError as error:
        raise ValueError("bad") from error

load()
"""


def test_a_spilled_thread_has_frames_variables_and_an_origin(editor):
    editor.run_to(SHOP, "ring")
    (main, _), (name, clerk) = editor.threads().items()
    assert main == "<0.1.0> main (running)"
    assert name.startswith("<0.2.0> clerk (waits for ")
    own, origin = editor.frames(clerk)
    assert (own["name"], own["line"]) == ("clerk", editor.line("clerk waits"))
    assert (origin["name"], origin["line"]) == ("started by <0.1.0> in main", editor.line("fork"))
    assert editor.children(editor.scope(thread=clerk))["name"]["value"] == "'Zoë'"
    assert editor.ask("evaluate", expression="name * 2", frameId=own["id"], context="hover")["result"] == (
        "'ZoëZoë'"
    )


def test_a_crowd_is_capped_and_any_thread_can_be_reached(editor):
    editor.run_to(CROWD, "bottom")
    names = list(editor.threads())
    assert len(names) == 101 and names[-1].startswith("(2,902 more")
    assert names[0].startswith("<0.1.0>") and any("loner" in name for name in names)
    assert editor.frames(editor.threads()[names[-1]]) == []
    page = editor.ask("stackTrace", threadId=editor.thread, startFrame=500, levels=20)
    assert ([row["name"] for row in page["stackFrames"]], page["totalFrames"]) == (["dive", "main"], 502)
    editor.type("thread 0.2500.0")
    editor.stopped()
    assert any(name.startswith("<0.2500.0>") and id == editor.thread for name, id in editor.threads().items())
    assert editor.type("number") == "2498"


def test_variables_come_in_pages(editor):
    editor.run_to(SHOP, "ring")
    many = editor.children(editor.children(editor.scope())["stock"])["'many'"]
    assert (many["indexedVariables"], many["evaluateName"]) == (2500, "stock['many']")
    assert list(editor.children(many, filter="indexed", start=2400, count=3)) == ["2400", "2401", "2402"]
    assert editor.children(many, filter="named") == {}
    seen, rest = [], many
    while rest:
        rows = editor.children(rest)
        assert len(rows) <= 1001
        rest = rows.pop("...", None)
        seen += [int(row["value"]) for row in rows.values()]
    assert seen == list(range(2500))
    editor.go("next")
    assert "earlier stop" in editor.refusal("variables", variablesReference=many["variablesReference"])


def test_assignment_reaches_the_program(editor):
    editor.run_to(SHOP, "ring")
    scope = editor.scope()
    stock = editor.children(editor.children(scope)["stock"])
    tea, tags = stock["'tea'"], stock["'tags'"]
    editor.children(tea), editor.children(tags)

    def assignment(parent, name, value):
        return {"variablesReference": parent["variablesReference"], "name": name, "value": value}

    assert editor.ask("setVariable", **assignment(scope, "price", "price + 1"))["value"] == "41"
    editor.ask("setVariable", **assignment(tea, "1", "'two'"))
    editor.ask("setExpression", expression="stock['tea'][2]", value="None", frameId=editor.frames()[0]["id"])
    assert editor.event("invalidated") == {"areas": ["variables"]}
    assert "cannot assign" in editor.refusal("setVariable", **assignment(tags, "0", "1"))
    assert "bad value" in editor.refusal("setVariable", **assignment(scope, "price", "1; price = 2"))
    editor.finish()
    assert editor.output("stdout") == "served 42 [1, 'two', None] 41\n"


def test_a_global_is_never_confused_with_the_local_that_hides_it(editor):
    editor.run_to(SHOP, "doubled")
    shared = editor.scope(1)
    assert editor.children(shared)["total"]["value"] == "7"
    reference = shared["variablesReference"]
    assert "cannot assign" in editor.refusal(
        "setVariable", variablesReference=reference, name="total", value="0"
    )
    assert editor.type("total") == "42"


def test_the_console_takes_python_and_commands(editor):
    editor.run_to(SHOP, "double")
    assert editor.type("n") == "21"  # the variable, and not `next`
    assert editor.type("n += 1") == "n = 22"
    assert editor.type("None") == "None"
    editor.type("for _ in range(2):\n    n += 1")
    assert editor.type("p n") == "24"
    assert "Stack of node 0" in editor.type("info stack")
    editor.type("up")
    assert editor.type("order") == "21"
    assert editor.ask("evaluate", expression="[total]", context="repl")["variablesReference"]
    assert "NameError" in editor.refusal("evaluate", expression="missing", context="repl")
    assert "did you mean break?" in editor.refusal("evaluate", expression="braek 3", context="repl")
    assert "bad expression" in editor.refusal("evaluate", expression="n = 0", context="watch")
    editor.type("down")
    editor.type("next")
    editor.stopped()
    assert (editor.at(), editor.type("total")) == ("doubled", "48")
    editor.type("run")
    editor.stopped()
    assert (editor.at(), editor.type("n")) == ("double", "21")
    editor.type("quit")
    editor.event("terminated")


def test_a_long_move_from_the_console_is_answered_and_announced(editor):
    editor.run_to(SPINNER, "spin")
    editor.type("delete\ncontinue")
    assert editor.event("continued")["allThreadsContinued"]
    assert editor.go("pause")["reason"] == "pause"


def test_completion(editor):
    editor.run_to(SHOP, "ring")

    def complete(text):
        column = len(text.encode("utf-16-le")) // 2 + 1
        targets = editor.ask("completions", text=text + ")", column=column, frameId=editor.frames()[0]["id"])[
            "targets"
        ]
        return [(target["label"], target["start"], target["length"]) for target in targets]

    assert complete("sto") == [("stop-node", 1, 3), ("stock", 1, 3)]
    assert complete("info he") == [("heap", 6, 2)]
    assert complete("'🍵' + stock.ke") == [("keys", 14, 2)]


@pytest.mark.parametrize("supported", [False, True])
def test_only_an_editor_that_supports_types_is_sent_them(editor, supported):
    editor.run_to(SHOP, "ring", capabilities={"supportsVariableType": supported})
    scope, frame = editor.scope(), editor.frames()[0]["id"]
    answers = [
        editor.children(scope)["price"],
        editor.ask("evaluate", expression="price", frameId=frame, context="watch"),
        editor.ask("evaluate", expression="price", frameId=frame, context="repl"),
        editor.ask("setExpression", expression="price", value="1", frameId=frame),
        editor.ask("setVariable", variablesReference=scope["variablesReference"], name="price", value="2"),
    ]
    assert [answer.get("type") for answer in answers] == ["int" if supported else None] * 5


def test_an_errors_text_is_not_declared_fit_for_telemetry(editor):
    editor.run_to(SHOP, "ring")
    error = editor.response(editor.send("evaluate", expression="{}['secret {x}']"))["body"]["error"]
    assert "secret {x}" in error["format"].format(**error["variables"])
    assert "secret" not in error["format"] and not error.get("sendTelemetry")
    assert not [name for name in error["variables"] if name.startswith("_")]


def test_a_block_comes_whole_or_a_line_at_a_time(editor):
    editor.run_to(SHOP, "ring")
    editor.type("    if price:\n        price += 1\n\n        price += 1\n    turn = 9")
    assert editor.type("price, turn") == "(42, 9)"
    assert [editor.type(line) for line in ("for k in range(3):", "    price += k")] == ["...", "..."]
    assert editor.type("") == "Done."
    assert [editor.type(line) for line in ("max(price,", "0)")] == ["...", "45"]
    editor.type("while price:"), editor.type("    price -= 1")
    assert editor.type("price") == "Done.\n0"
    editor.type("if True:")
    editor.go("next")
    assert editor.at() == "last"


def test_a_request_that_names_no_frame_means_the_globals(editor):
    editor.run_to(SHOP, "doubled")

    def evaluate(text, context="repl"):
        return editor.ask("evaluate", expression=text, context=context)

    assert [evaluate("total", context)["result"] for context in ("watch", "hover", "repl")] == ["7"] * 3
    assert evaluate("print total")["result"] == "7"
    assert editor.ask("setExpression", expression="total", value="total + 1")["value"] == "8"
    evaluate("if total:"), evaluate("    total = [total * 2]"), evaluate("")
    result = evaluate("total")
    assert editor.children(result)["0"]["value"] == "16"
    editor.ask("setVariable", variablesReference=result["variablesReference"], name="0", value="1")
    assert (evaluate("total")["result"], editor.type("total")) == ("[1]", "42")
    assert [target["label"] for target in editor.ask("completions", text="1 + n", column=6)["targets"]] == [
        "next"
    ]
    assert "n = 21" in evaluate("info locals")["result"]


def test_a_failures_cause_follows_it_under_a_label(editor):
    editor.launch(CHAINED)
    editor.go("configurationDone")
    rows = editor.frames()
    label = rows[2]
    assert [row["name"] for row in rows if row is not label] == ["load", "<module>", "lookup", "load"]
    assert label["presentationHint"] == "label" and "KeyError: 'z'" in label["name"]
    assert [editor.frames(startFrame=first, levels=2) for first in range(6)] == [
        rows[i : i + 2] for i in range(6)
    ]
    assert editor.ask("evaluate", expression="key", frameId=rows[3]["id"], context="watch")["result"] == "'z'"
    details = editor.ask("exceptionInfo", threadId=editor.thread)["details"]
    (cause,) = details["innerException"]
    assert (details["typeName"], details["message"], cause["message"]) == ("ValueError", "bad", label["name"])
    assert cause["stackTrace"].startswith("lookup at") and "lookup" not in details["stackTrace"]


MIXED = """
import asyncio

def job(number):
    return number + 1  # in the job

async def caller():
    given = 41
    await asyncio.to_thread(job, given)

async def main():
    await asyncio.create_task(caller(), name="asker")

asyncio.run(main())
"""


def test_tasks_and_os_threads_are_listed_with_their_names(editor):
    editor.run_to(MIXED, "in the job")
    threads = editor.threads()
    stopped = next(iter(threads))
    asker = next(name for name in threads if name.startswith("<0.2.0> asker caller ("))
    assert stopped.startswith("<1.0.0> ") and stopped.endswith(" job (running)")
    assert [frame["name"] for frame in editor.frames(threads[asker])] == [
        "caller",
        "started by <0.1.0> in main",
    ]

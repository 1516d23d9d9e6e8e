"""Blocks of Python among commands."""

import pytest

from stackthreads.debugger import CommandError
from stackthreads.debugger.commands import COMMANDS
from stackthreads.debugger.commands.reader import CommandReader, split_commands
from stackthreads.debugger.commands.table import is_compound

COUNTER = """
    def count():
        n = 0
        for turn in range(3):
            n += 1
        return n

    print(count())
"""


def split(text):
    return [command for _, command in split_commands(text.split("\n"), CommandReader())]


@pytest.mark.parametrize(
    "block",
    [
        "for x in y:\n    continue\n    break",
        "if a:\n\tb\nelif c:\n\td\n# why\nelse:\n\te",
        "try: a\nexcept* B: c\nfinally: d",
        "@a\n@b(\n1)\nasync def f():\n    return '''\nnext\n\n'''",
        "with (a,\nb):\n    c = [\n1]",
        "match a:\n    case 1:\n        pass",
        "while a:\n    this is no Python !\n    continue",
        "while a:\n    b = 'unclosed\n    )\n    continue",
        "class A:\n    b = 1  # (\n    c = '('",
        "c = [\n\n1,\n]",
        "s = '''a  \n  b\n'''",
        'n += len(f"""{n}\n""")',
        "x = 'a\\\nb'",
        "x = f'''{\n1}\n'''",
        "if a: b\nelse: c",
        "if a = 1:\n    continue",
        "x = 1 + \\\n2",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_block_is_one_command_and_the_next_line_another(block, newline):
    assert split(f"step\n{block}\nnext".replace("\n", newline)) == ["step", f"call {block}", "next"]


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("p (1,\n2)", "print (1,\n2)"),
        ("p/x (1 +\n2)", "print /x (1 +\n2)"),
        ("!f(\n)", "call f(\n)"),
        ("set x = {\n}", "call x = {\n}"),
        ("  if a:\n    b = '''\n  c'''\n  else:\n    d", "call if a:\n  b = '''\n  c'''\nelse:\n  d"),
    ],
)
def test_other_ways_to_begin(text, command):
    assert split(f"{text}\n  next") == [command, "  next"]


@pytest.mark.parametrize(
    "line",
    [
        "input (a = ",
        "run (",
        "print 1 +",
        "print )",
        "print '('",
        "if a: b",
        "for x in y",
        "# if a:",
        "print",
    ],
)
def test_a_line_that_cannot_go_on_is_not_held(line):
    assert CommandReader().feed(line) == [line]


def test_a_header_with_a_mistake_still_holds_its_body():
    reader = CommandReader()
    assert [reader.feed(line) for line in ("if a = 1:", "    continue")] == [[], []]


def test_no_command_begins_like_a_compound_statement():
    names = [name for command in COMMANDS.values() for name in (command.name, *command.aliases)]
    assert not [name for name in names for end in range(len(name)) if is_compound(name[: end + 1])]


def test_the_driver_takes_a_block_whole_or_by_lines(stdb, write):
    d = stdb(write(COUNTER))
    d.break_at(5)
    d.run()
    d.command("def double(k):\n    k *= 2\n\n    return k\nn = double(n)")
    for line in "for k in (10,", "20):", "    n += k":
        assert d.command(line) == []
    d.command("")
    d.command("!import math\nn += math.isqrt(4)")
    assert d.value("(n +\n0)").value == "38"
    with pytest.raises(CommandError, match="never closed"):
        d.value("(n")
    with pytest.raises(CommandError, match="ZeroDivisionError"):
        d.command("if n:\n    1 / 0\nn = 0")
    d.run_to_exit()
    assert d.output == "38\n"
    assert "(stdb) for k in (10,\n... 20):\n...     n += k\n" in d.transcript


def test_a_breakpoints_commands_hold_blocks_and_survive_saving(stdb, write, tmp_path):
    path = write(COUNTER)
    commands = """
        break 4
        commands
          if turn == 1:
              n += len('''a
        b''')
          continue
        end
    """
    first, second = stdb(path), stdb(path)
    first.command(f"source {write(commands, 'commands')}")
    first.command(f"save breakpoints {tmp_path / 'saved'}")
    second.command(f"source {tmp_path / 'saved'}")
    for d in first, second:
        d.run_to_exit()
        assert d.output == "6\n"


def test_a_command_file_names_the_first_line_of_a_block_that_fails(stdb, write):
    d = stdb(write(COUNTER))
    commands = write("start\n\nif True:\n    1 / 0\n\ncontinue\n", "commands")
    with pytest.raises(CommandError, match="ZeroDivisionError"):
        d.command(f"source {commands}")
    assert d.records[-1].message.endswith("given up at line 3") and d.output == ""

"""A program's own calls for a debugger stop it in stdb."""

import pytest
from debugger_kit import play


@pytest.mark.parametrize(
    "call", ["breakpoint()", "import pdb; pdb.set_trace()", "import pdb; pdb.Pdb().set_trace()"]
)
def test_the_program_stops_at_the_call_and_goes_on(stdb, write, call):
    path = write(f"def f(x):\n    {call}  # @call\n    return x  # @after\nprint(f(4))\n")
    script = "run -> breakpoint f @call \n p x -> 4 \n next -> step f @after \n c -> exit 0"
    assert play(stdb(path), path, script).output == "4\n"


def test_pythonbreakpoint_0_turns_breakpoint_off(stdb, write):
    assert stdb(write("breakpoint()"), env={"PYTHONBREAKPOINT": "0"}).command("run")[-1].code == 0

"""The bytecode offsets at which a statement begins.

Line events repeat within a statement, differently in each Python: for its further lines, for a `with` exit
and for each turn of a comprehension. Only the event at one of these offsets is a stop, so stepping needs
no memory of where a frame has been, and a breakpoint fires once for each execution.
"""

from __future__ import annotations

import dis
from collections import defaultdict
from types import CodeType

from ...source.statements import Scope, Statement

_PROLOGUE = frozenset({"RESUME", "MAKE_CELL", "COPY_FREE_VARS", "RETURN_GENERATOR"})
_TURNS = frozenset({"FOR_ITER", "GET_ANEXT"})
_LAST_COLUMN = 1 << 30


def find_entries(code: CodeType, scope: Scope) -> dict[int, Statement]:
    owned: dict[Statement, list[dis.Instruction]] = defaultdict(list)
    prefixes: dict[int, int] = {}  # the offset of the first EXTENDED_ARG of an instruction
    prefix = None
    for instruction in dis.get_instructions(code):
        if instruction.opname == "EXTENDED_ARG":
            prefix = instruction.offset if prefix is None else prefix
            continue
        if prefix is not None:
            prefixes[instruction.offset], prefix = prefix, None
        positions = instruction.positions
        if positions is not None and positions.lineno and instruction.opname not in _PROLOGUE:
            column = _LAST_COLUMN if positions.col_offset is None else positions.col_offset
            statement = scope.at((positions.lineno, column))
            if statement is not None and statement.runs:
                owned[statement].append(instruction)
    entries = {
        offset: statement for statement, own in owned.items() for offset in _beginnings(statement, own)
    }
    return entries | {prefixes[offset]: entries[offset] for offset in prefixes.keys() & entries.keys()}


def _beginnings(statement: Statement, own: list[dis.Instruction]) -> list[int]:
    # The compiler copies the body of a `finally` and the test of a `while`: each copy begins alike.
    first = _signature(own[0])
    starts = [index for index, instruction in enumerate(own) if _signature(instruction) == first]
    offsets = [own[index].offset for index in starts]
    if statement.loop == "for":
        for start, end in zip(starts, [*starts[1:], len(own)], strict=True):
            # Any earlier ones belong to comprehensions in the header.
            offsets += [instruction.offset for instruction in own[start:end] if instruction.opname in _TURNS][
                -1:
            ]
    elif statement.loop == "forever":
        targets = {instruction.offset for instruction in own}
        offsets += [i.offset for i in own if i.opname == "JUMP_BACKWARD" and i.argval not in targets]
    return offsets


def _signature(instruction: dis.Instruction) -> tuple[object, str]:
    return instruction.positions, instruction.opname[:9]  # all the LOAD_FAST variants are one


def first_offset(code: CodeType) -> int:
    """Where a lambda begins."""
    return next(i.offset for i in dis.get_instructions(code) if i.opname not in _PROLOGUE)

"""The schedule file: one failing run, as a small JSON object."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from itertools import count, pairwise
from typing import Any, NamedTuple

from ..runtimes.choices import Conditions

FORMAT = "stackthreads schedule"
VERSION = 2
_ADDED_IN_2 = {"faults": [], "max_faults": 1, "runtimes": ["stackthreads"]}
MAX_BYTES = 64 << 20
MAX_SECONDS = 1_000_000
MAX_CHECKS = 1000
CHECK_DIGITS = 4


class ScheduleError(Exception):
    """A schedule file cannot be read or written. The text is for the user."""


class Schedule(NamedTuple):
    """A run is a row of decisions, counted from 0. Each takes its first choice unless `picks` names it."""

    program: str
    args: tuple[str, ...]
    call: str | None
    """Which call of `explore` the run belongs to. None if it is the whole program."""
    nodes: int | None
    """None leaves the program's own argument alone."""
    random_seed: int
    step_limit: int
    max_delay: float
    failure: str
    """The name of the exception that ends the run."""
    function: str
    """The function that raises it; empty for a deadlock and the step limit."""
    story: tuple[str, ...]
    """What happens out of turn, for a reader of the file."""
    length: int
    picks: tuple[tuple[int, int], ...]
    """Pairs of a decision and the choice that it takes, in order."""
    checks: str
    """A running checksum of the choices, at every `stride(length)` decisions and at the last."""
    faults: tuple[str, ...] = ()
    max_faults: int = 1
    runtimes: tuple[str, ...] = ()
    """The folders of those that the run uses. A replay loads no other."""

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.nodes, self.step_limit, self.max_delay, self.faults, self.max_faults)


def stride(length: int) -> int:
    return max(-(-length // MAX_CHECKS), 1)


def _is_whole(value: Any, least: int = 0) -> bool:
    return type(value) is int and least <= value < 1 << 63


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_list(value: Any, test: Callable[[Any], object]) -> bool:
    return isinstance(value, list) and all(map(test, value))


_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{0,1000}")
_RULES: dict[str, tuple[str, Callable[[Any], object]]] = {
    "program": ("text", _is_text),
    "args": ("a list of texts", lambda value: _is_list(value, _is_text)),
    "call": ("text or null", lambda value: value is None or _is_text(value)),
    "nodes": ("a count of nodes or null", lambda value: value is None or _is_whole(value, 1)),
    "random_seed": ("a whole number", _is_whole),
    "step_limit": ("a whole number above 0", lambda value: _is_whole(value, 1)),
    "max_delay": (
        "a number of seconds",
        lambda value: type(value) in (int, float) and 0 <= value <= MAX_SECONDS,
    ),
    "failure": ("a name", lambda value: _is_text(value) and _NAME.fullmatch(value)),
    "function": ("a name", lambda value: _is_text(value) and _NAME.fullmatch(value)),
    "story": ("a list of texts", lambda value: _is_list(value, _is_text)),
    "length": ("a whole number", _is_whole),
    "picks": (
        "a list of pairs of whole numbers",
        lambda value: _is_list(value, lambda pair: _is_list(pair, _is_whole) and len(pair) == 2),
    ),
    "checks": ("hexadecimal digits", lambda value: _is_text(value) and re.fullmatch("[0-9a-f]*", value)),
    "faults": (
        "a list of names",
        lambda value: _is_list(value, lambda n: _is_text(n) and _NAME.fullmatch(n)),
    ),
    "max_faults": ("a whole number", _is_whole),
    "runtimes": ("a list of texts", lambda value: _is_list(value, _is_text)),
}


def load(path: str) -> Schedule:
    """Read and check a schedule file. Nothing in it is ever run."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ScheduleError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ScheduleError(f"{path} is not a schedule file: it is larger than {MAX_BYTES >> 20} MB")
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ScheduleError(f"{path} is damaged, or is not a schedule file: bad JSON ({error})") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ScheduleError(f'{path} is not a schedule file: its "format" is not {FORMAT!r}')
    version = fields.get("version")
    if type(version) is int and version > VERSION:
        raise ScheduleError(
            f"{path} is from a newer stackthreads: it has version {version}, and this one reads version "
            f"{VERSION}. Upgrade, or run `stdb explore` again"
        )
    try:
        return _checked({**fields, **_ADDED_IN_2} if version == 1 else fields)
    except ValueError as error:
        raise ScheduleError(f"{path} is damaged: {error}") from None


def _checked(fields: dict[str, Any]) -> Schedule:
    if not _is_whole(fields.get("version"), 1):
        raise ValueError(f'"version" must be a whole number from 1 to {VERSION}')
    for name, (wanted, test) in _RULES.items():
        if name not in fields:
            raise ValueError(f'"{name}" is missing')
        if not test(fields[name]):
            raise ValueError(f'"{name}" must be {wanted}')
    schedule = Schedule(*(_frozen(fields[name]) for name in Schedule._fields))
    decisions = [decision for decision, _ in schedule.picks]
    if any(one >= other for one, other in pairwise([*decisions, schedule.length])):
        raise ValueError('"picks" must be in order, and below "length"')
    if len(schedule.checks) != -(-schedule.length // stride(schedule.length)) * CHECK_DIGITS:
        raise ValueError('"checks" does not fit "length"')
    return schedule


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def dumps(schedule: Schedule) -> str:
    fields = {"format": FORMAT, "version": VERSION, **schedule._asdict()}
    return "{\n" + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in fields.items()) + "\n}\n"


def save(schedule: Schedule, path: str, overwrite: bool = False) -> None:
    try:
        with open(path, "w" if overwrite else "x", encoding="ascii") as file:
            file.write(dumps(schedule))
    except OSError as error:
        raise ScheduleError(f"cannot write {path}: {error.strerror}") from error


def save_as_new(schedule: Schedule, stem: str) -> str:
    """Save as STEM.schedule.json, or STEM-2.schedule.json and so on, unless one of them is this schedule."""
    for number in count(1):
        path = f"{stem}{f'-{number}' if number > 1 else ''}.schedule.json"
        try:
            save(schedule, path)
            break
        except ScheduleError as error:
            if not isinstance(error.__cause__, FileExistsError):
                raise
        try:
            if os.path.isfile(path) and load(path) == schedule:
                break
        except ScheduleError:
            pass
    return path

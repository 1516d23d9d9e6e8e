"""Watching the failing run once more, for all that its report and its schedule file hold."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from traceback import format_exception
from types import TracebackType
from typing import NamedTuple

from ..runtimes.choices import C, ControlledRun
from ..source.places import is_program
from ..tracebacks import hide_own_frames
from .checksums import checks, checksum
from .failure import Failure
from .forks import send_output_to
from .policies.replay import Replay
from .story import Story
from .target import SearchTarget
from .trial import FailingRun, ObservedTrial

_OUTPUT_BYTES, _OUTPUT_LINES = 2000, 10


class Recording(NamedTuple):
    failure: Failure | None
    error: str
    output: str
    """The last lines that the program wrote."""
    story: list[str]
    length: int
    picks: list[tuple[int, int]]
    checks: str
    steps: list[int]
    faults: list[str]


def record(target: SearchTarget, failing: FailingRun) -> Recording:
    """Run it again. Call this in a fork, for it takes over the process's output."""
    trial = _RecordedTrial(target, Replay(failing.picks))
    with tempfile.TemporaryFile() as output:
        stream = send_output_to(output.fileno())
        outcome = trial.run(failing.random_seed)
        if not stream.closed:
            stream.flush()
        output.seek(max(output.seek(0, 2) - _OUTPUT_BYTES, 0))
        written = output.read().decode(errors="replace").splitlines()[-_OUTPUT_LINES:]
    traceback = ""
    if trial.error is not None:
        hide_own_frames(trial.error)
        start = _from_the_program(trial.error.__traceback__)
        traceback = "".join(format_exception(None, trial.error, start)).rstrip()
    error = "\n\n".join(filter(None, [traceback, *("\n".join(run.diagnosis()) for run in trial.runs)]))
    sums = trial.sums
    story = [line for run in trial.runs for line in trial.story_of(run)]
    return Recording(
        outcome.failure,
        error,
        "\n".join(written),
        story,
        len(sums),
        trial.out_of_turn,
        checks(sums),
        outcome.steps,
        trial.faults,
    )


def _from_the_program(whole: TracebackType | None) -> TracebackType | None:
    """Without the frames of pytest and its plugins, which lead up to a test."""
    entry = whole
    while entry is not None and not is_program(entry.tb_frame.f_code.co_filename):
        entry = entry.tb_next
    return entry or whole


class _RecordedTrial(ObservedTrial):
    def __init__(self, target: SearchTarget, policy: Replay) -> None:
        super().__init__(target, policy)
        self.faults: list[str] = []
        self.sums: list[int] = []
        self.out_of_turn: list[tuple[int, int]] = []
        self._stories: defaultdict[object, Story] = defaultdict(Story)

    def story_of(self, run: ControlledRun[C]) -> list[str]:
        told = run.story()
        return self._stories[run].lines() if told is None else told

    def decide(self, run: ControlledRun[C], choices: Sequence[C]) -> int:
        pick = super().decide(run, choices)
        if pick and run.kind(choices[pick]) == "fault":
            self.faults.append(run.words(choices[pick]))
        if pick:
            self.out_of_turn.append((len(self.sums), pick))
        self.sums.append(checksum(self.sums[-1] if self.sums else 0, run, choices))
        if not run.failed:
            self._stories[run].note(run, choices, pick)
        return pick

"""The editor's breakpoints, kept in step with the engine's table. Those typed in the console are apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

from ...debugger.engine.breakpoints import BreakpointTable
from ...debugger.records import Breakpoint, CommandError, Frame
from .client import Client
from .framing import Json

FUNCTIONS = "functions"
EVENTS = "events"
"""With a name for each source, these name the groups that the editor replaces whole."""


class BreakpointSync:
    def __init__(self, client: Client, describe_place: Callable[[Frame], Json]) -> None:
        self._client = client
        # Changes are looked for at every turn, and to describe a source that is not on disk asks the program.
        self._describe_place = cache(describe_place)
        self._sources: dict[int, Json] = {}
        self._groups: dict[str, dict[int, Breakpoint]] = {}  # by number, each as it was asked for
        self._shown: dict[int, Json] = {}

    def replace(
        self,
        table: BreakpointTable,
        group: str,
        makers: Sequence[Callable[[], Breakpoint]],
        source: Json | None,
    ) -> list[Json]:
        """Make a group hold these entries, and say of each where it is or why it could not be made.

        One that was there already keeps its number and its count of hits. Each stays in the editor's
        `source`, if they have one, whatever becomes of the file.
        """
        before = self._groups.get(group, {})
        old = {entry: number for number, entry in before.items() if number in table}
        new: dict[int, Breakpoint] = {}
        answers = []
        for make in makers:
            try:
                entry = make()
                number = old.pop(entry, None) or table.add(entry).number
            except CommandError as error:
                answers.append({"verified": False, "reason": "failed", "message": str(error)})
            else:
                new[number], self._sources[number] = entry, {"source": source} if source else {}
                self._shown[number] = self._describe(table[number])
                answers.append(self._shown[number])
        for number in before.keys() - new.keys():
            self._shown.pop(number, None)
            del self._sources[number]
            if number in table:
                table.remove(number)
        self._groups[group] = new
        return answers

    def report_changes(self, table: BreakpointTable) -> None:
        """Tell the editor what commands have done to its breakpoints."""
        tell = partial(self._client.event, "breakpoint")
        for number, shown in list(self._shown.items()):
            if number not in table:
                tell(reason="removed", breakpoint=self._shown.pop(number))
            elif (present := self._describe(table[number])) != shown:
                self._shown[number] = present
                tell(reason="changed", breakpoint=present)

    def is_function(self, number: int) -> bool:
        return number in self._groups.get(FUNCTIONS, ())

    def _describe(self, entry: Breakpoint) -> Json:
        described: Json = {"id": entry.number, "verified": True}
        if not entry.enabled:
            described |= {"verified": False, "message": f"disabled: `enable {entry.number}` turns it on"}
        elif entry.kind != "catch" and not entry.places:
            described |= {"verified": False, "message": "it has no place in the file as it is now"}
        if entry.places:
            described |= self._describe_place(entry.places[0]) | self._sources[entry.number]
        return described

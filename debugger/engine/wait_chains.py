"""Following a wait from thread to thread, whichever agents have them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..attach.target import AttachedProgram
from ..pids import is_pid, node_of, titled
from ..protocol import Shared, Use
from ..records import WaitEntry, Why
from .engine import Engine

MAX_WAITS = 200
"""How many threads are followed."""


def names_of(engine: Engine, pids: Iterable[str | None]) -> dict[str, str]:
    """Only the agents that have these threads are asked, since asking holds one that is running."""
    wanted: dict[int, list[str]] = {}
    for pid in dict.fromkeys(pids):
        if pid and is_pid(pid):
            wanted.setdefault(engine.link(node_of(pid)).hello.node, []).append(pid)
    return {pid: name for node, own in wanted.items() for pid, name in engine.ask(node, "names", own).items()}


def wait_chain(engine: Engine, root: str) -> Why:
    waits: list[WaitEntry] = []
    seen: dict[str, int] = {}
    path: list[str] = []
    pending = [(root, 0)]
    while pending and len(waits) < MAX_WAITS:
        current, depth = pending.pop()
        del path[depth:]
        if current in seen:
            cycle = path[path.index(current) :] if current in path else []
            for member in cycle:
                waits[seen[member]] = replace(waits[seen[member]], in_cycle=True)
            if not (waits[-1].repeated and waits[-1].in_cycle and waits[-1].depth >= depth):
                # In a starved pool each waits for all the others: one row says that the cycle closes.
                waits.append(WaitEntry(depth, waits[seen[current]].thread, (), bool(cycle), repeated=True))
            continue
        info, following, details, shared = engine.ask(node_of(current), "explain", current)
        for each in shared:
            text, awaited = _last_uses(engine, current, each)
            details.append(text)
            following += awaited
        seen[current] = len(waits)
        path.append(current)
        waits.append(WaitEntry(depth, info, tuple(details)))
        pending += [(other, depth + 1) for other in reversed(dict.fromkeys(following))]
    return Why(tuple(waits), cut_short=bool(pending))


def _last_uses(engine: Engine, waiter: str, shared: Shared) -> tuple[str, list[str]]:
    """Who last used a channel or queue, and which of them is likeliest to end the wait."""
    uses: list[Use] = [use for part in engine.ask_all("uses", waiter, shared.key) for use in part]
    last = {use.verb: use for use in sorted(uses, key=lambda use: use.time)}
    phrases, names = [], names_of(engine, (use.pid for use in last.values()))
    unused = "not {} since stdb attached" if isinstance(engine.program, AttachedProgram) else "never {}"
    for verb in shared.verbs:
        use = last.get(verb)
        place = f" at {use.place.file}:{use.place.line}" if use and use.place else ""
        user = use and titled(use.pid or "a callback", names.get(use.pid))
        phrases.append(f"last {verb} by {user}{place}" if use else unused.format(verb))
    others = [last[verb].pid for verb in shared.verbs if verb in last]
    return f"{shared.name}: {'; '.join(phrases)}", [pid for pid in others if pid and pid != waiter][:1]

"""Help and the reference page, both made from the table."""

from __future__ import annotations

from typing import get_args

from .table import COMMANDS, Command, Group, parse, second_words

_INTRODUCTION = """\
# Commands

Every front end takes these commands. Any unambiguous beginning of a name will do. At the line prompt and in
the TUI, an empty line repeats a step.

A *thread* is a thread of stackthreads, an asyncio task or an OS thread. THREAD is its pid, or the name that
the program gave it.

This page is made from the command table, by `python docs/make_reference.py`.
"""


def _grouped() -> dict[str, list[Command]]:
    return {
        group: [entry for entry in COMMANDS.values() if entry.group == group] for group in get_args(Group)
    }


def _summaries(entries: list[Command]) -> list[str]:
    return [f"  {entry.name:<19}{entry.summary}" for entry in entries]


def help_text(topic: str) -> str:
    if not topic:
        lines = [
            line for group, entries in _grouped().items() for line in (f"{group}:", *_summaries(entries))
        ]
        return "\n".join([*lines, "`help COMMAND` says more."])
    if topic not in COMMANDS and second_words(topic):
        return "\n".join(_summaries([COMMANDS[f"{topic} {word}"] for word in second_words(topic)]))
    entry, _ = parse(topic)
    aliases = f"    (also {', '.join(entry.aliases)})" if entry.aliases else ""
    return f"{entry.usage}{aliases}\n\n{entry.help}"


def reference() -> str:
    parts = [_INTRODUCTION]
    for group, entries in _grouped().items():
        parts.append(f"## {group}\n")
        for entry in entries:
            aliases = f" Also {', '.join(f'`{alias}`' for alias in entry.aliases)}." if entry.aliases else ""
            rest = entry.help.partition("\n")[2]
            parts.append(f"### `{entry.usage}`\n\n{entry.summary}{aliases}\n{rest}".rstrip() + "\n")
    return "\n".join(parts)

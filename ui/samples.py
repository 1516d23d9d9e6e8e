"""`stdb samples`: list the samples that ship with the package, or copy one out."""

from __future__ import annotations

import argparse
import ast
from dataclasses import dataclass
from pathlib import Path

from ..debugger.records import CommandError

_FOLDER = Path(__file__).resolve().parent.parent / "samples"
_FIRST = (
    "bank", "asyncio_deadlock", "asyncio_cancellation", "thread_pool",
    "fib", "blocking", "remote", "interrupt", "deadlock", "failure", "pause",
)  # fmt: skip
"""The order in which they teach best. The rest follow by name."""


@dataclass(frozen=True)
class Sample:
    name: str
    summary: str
    description: str
    path: Path


def samples() -> list[Sample]:
    found = []
    for path in sorted(_FOLDER.glob("[!_]*.py")):
        summary, _, rest = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")
        found.append(Sample(path.stem, summary, rest.strip(), path))
    return sorted(found, key=lambda sample: (*_FIRST, sample.name).index(sample.name))


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("stdb samples", description="List the samples, or copy one out.")
    parser.add_argument("name", nargs="?", help="the sample to copy")
    parser.add_argument("folder", nargs="?", default=".", type=Path, help="where to (here by default)")
    options = parser.parse_args(argv)
    known = {sample.name: sample for sample in samples()}
    if options.name is None:
        for sample in known.values():
            print(f"{sample.name:<{max(map(len, known))}}  {sample.summary}")
        print("\n`stdb samples NAME` copies one here.")
        return 0
    if (name := options.name.removesuffix(".py")) not in known:
        raise CommandError(f"there is no sample named {name}: `stdb samples` lists them")
    target = options.folder if options.folder.suffix == ".py" else options.folder / f"{name}.py"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(known[name].path.read_bytes())
    except OSError as error:
        raise CommandError(f"cannot write {target}: {error.strerror}") from None
    print(f"Copied to {target}.")
    return 0

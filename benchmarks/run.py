"""Run every benchmark in this folder, or the named ones, each in a process of its own."""

import argparse
import ast
import subprocess
import sys
import time
from pathlib import Path


def benchmarks() -> dict[str, Path]:
    """The modules that define `rows`."""
    return {
        path.stem: path
        for path in sorted(Path(__file__).parent.glob("*.py"))
        if any(isinstance(n, ast.FunctionDef) and n.name == "rows" for n in ast.parse(path.read_bytes()).body)
    }


def main() -> int:
    found = benchmarks()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="tiny sizes: shows that they run, measures nothing"
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(found))
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in found]:
        parser.error(f"there is no benchmark {unknown[0]!r}: choose from {', '.join(found)}")
    failed = []
    for name in options.names or found:
        print(f"## {name}\n", flush=True)
        start = time.monotonic()
        if subprocess.call([sys.executable, found[name], *(["--quick"] if options.quick else [])]):
            failed.append(name)
        print(f"\n{name} took {time.monotonic() - start:.0f} s.\n", flush=True)
    if failed:
        print(f"These did not finish: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

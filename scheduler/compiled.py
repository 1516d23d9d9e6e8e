"""Whether the kernel runs compiled, and where its build is. setup.py reads this file too.

A module with a .pxd file beside it is compiled from its own source. The results are in a folder of their
own, where Python finds them only if they were all built from the sources as those are now.
"""

import os
import zlib
from importlib.machinery import EXTENSION_SUFFIXES

FOLDER = os.path.dirname(os.path.abspath(__file__))
PACKAGES = "kernel", "primitives"
BUILT = "_built"
STAMP = os.path.join(BUILT, os.path.splitext(f"sources{EXTENSION_SUFFIXES[0]}")[0])
"""Holds the `fingerprint` of this Python's build. It is written last."""


def sources() -> list[str]:
    """The files that the build is made from, relative to `FOLDER`."""
    found = []
    for package in PACKAGES:
        names = set(os.listdir(os.path.join(FOLDER, package)))
        for name in sorted(names):
            stem, suffix = os.path.splitext(name)
            if suffix in (".py", ".pyx", ".pxd", ".h") and f"{stem}.pxd" in names:
                found.append(os.path.join(package, name))
    return found


def fingerprint() -> str:
    checksum = 0
    for name in sources():
        with open(os.path.join(FOLDER, name), "rb") as file:
            checksum = zlib.crc32(file.read(), checksum)
    return f"{checksum:08x}"


def _why_not() -> str | None:
    if os.environ.get("STACKTHREADS_COMPILED") == "0":
        return "STACKTHREADS_COMPILED is 0"
    try:
        with open(os.path.join(FOLDER, STAMP), encoding="ascii") as stamp:
            return None if stamp.read() == fingerprint() else "its source has changed since it was compiled"
    except OSError:
        return "it has not been compiled"


_WHY_NOT = _why_not()
IS_COMPILED = _WHY_NOT is None
FORM = "compiled kernel" if IS_COMPILED else f"plain Python kernel: {_WHY_NOT}"


def prefer_built(path: list[str]) -> None:
    """Have a package, given its `__path__`, import its compiled modules in place of their sources."""
    if IS_COMPILED:
        path.insert(0, os.path.join(FOLDER, BUILT, os.path.basename(path[0])))

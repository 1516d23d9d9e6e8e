"""Compiles the kernel, where there is a C compiler. All other settings are in pyproject.toml.

STACKTHREADS_COMPILED=0 skips that, and STACKTHREADS_COMPILED=1 makes a failure of it an error.
"""

import os
import runpy
import shutil
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CYTHON = "Cython>=3.3"
SCHEDULER = Path("scheduler")
HEADER = str(SCHEDULER / "kernel" / "native.h")
PACKAGE = "stackthreads.scheduler"
DIRECTIVES = {"language_level": 3, "annotation_typing": False, "auto_pickle": False, "nonecheck": True}

layout = runpy.run_path(str(SCHEDULER / "compiled.py"))
wish = os.environ.get("STACKTHREADS_COMPILED")


def modules() -> list[Path]:
    return [Path(name).with_suffix("") for name in layout["sources"]() if name.endswith(".pxd")]


def has_compiler() -> bool:
    command = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "").split()
    return bool(command) and shutil.which(command[0]) is not None


def write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


class BuildKernel(build_ext):
    """Builds every module or none: they share C structures, so a mixture cannot run."""

    def run(self) -> None:
        in_place = self.inplace or self.editable_mode
        stamp = (SCHEDULER if in_place else Path(self.build_lib, *PACKAGE.split("."))) / layout["STAMP"]
        stamp.unlink(missing_ok=True)
        fingerprint = layout["fingerprint"]()
        try:
            self.translate()
            if in_place:
                for package in layout["PACKAGES"]:
                    (stamp.parent / package).mkdir(parents=True, exist_ok=True)
            self.parallel = self.parallel or True
            super().run()
        except Exception as error:
            if wish == "1":
                raise
            self.warn(f"the kernel will run as plain Python, since it could not be compiled: {error}")
            self.extensions.clear()
        else:
            stamp.write_text(fingerprint, encoding="ascii")

    def translate(self) -> None:
        """Cython names a module by its folders, so it works on a copy that is under the package's name."""
        from Cython.Build import cythonize

        top = Path(self.build_temp, "cython")
        copy = top.joinpath(*PACKAGE.split("."))
        for folder in copy.parent, copy, *(copy / package for package in layout["PACKAGES"]):
            write_if_changed(folder / "__init__.py", b"")
        for name in layout["sources"]():
            write_if_changed(copy / name, (SCHEDULER / name).read_bytes())
        for extension, module in zip(self.extensions, modules(), strict=True):
            source = copy / module.with_suffix(".pyx" if module.name == "native" else ".py")
            (made,) = cythonize(
                str(source), include_path=[str(top)], compiler_directives=DIRECTIVES, quiet=True
            )
            extension.sources = made.sources


if wish == "1" or (wish != "0" and has_compiler()):
    setup(
        setup_requires=[CYTHON],
        cmdclass={"build_ext": BuildKernel},
        ext_modules=[
            Extension(
                ".".join((PACKAGE, layout["BUILT"], *module.parts)),
                [str(SCHEDULER / module.with_suffix(".py"))],
                extra_compile_args=["-O2", "-g0", "-w", "-include", HEADER],
                depends=[HEADER],
            )
            for module in modules()
        ],
    )
else:
    setup()

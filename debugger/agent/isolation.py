"""A private importer, which keeps the debugger's modules and the program's out of each other's reach.

What it loads is not in `sys.modules`, and has its own copy of the builtins, whose `__import__` leads back
here. So a plain `import os` in a file of the debugger gives an `os` that the program cannot patch, and the
program finds its own `random.py` as if nothing had been loaded. An import gives:

| Of | What |
| --- | --- |
| the debugger, or a standard module in Python | a private execution of its code |
| a standard module in C | a copy of its names; the program gets the original, so that their types agree |
| `sys` | a view that reads and writes through, but keeps the original functions |
| `builtins`, the scheduler, `explore`, an installed package | the program's own |
| in `runtimes/`, the libraries that a runtime watches | the program's own |

The program's copy of any module is in `sys.modules`, if it has one. This file is loaded by its path before
all others, and imports only what every interpreter has loaded already.
"""

import _imp
import _thread
import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any
else:
    ModuleType = type(sys)

_program_import = builtins.__import__
# Every function from here on takes its builtins from this copy.
_builtins = globals()["__builtins__"] = dict(vars(builtins))

_PACKAGE = "stackthreads"
_PROGRAM_SIDE = (f"{_PACKAGE}.scheduler.", f"{_PACKAGE}.debugger.explore.")
_RUNTIMES = f"{_PACKAGE}.debugger.runtimes."
_WATCHED = {"asyncio", "concurrent", "multiprocessing", "queue", "selectors", "subprocess", "threading"}
_COPIED = {"abc", "_collections_abc", "codecs", "io", "_frozen_importlib", "_frozen_importlib_external"}
"""Written in Python, but treated like C modules: a second execution would make strangers of their classes."""
_UNSHAREABLE = {"_asyncio", "_decimal", "_pickle"}
"""C modules that bind themselves to the Python modules of whoever imports them first."""
_SYS_CONSTANTS = {"maxsize", "monitoring", "platform", "version_info"}

_PACKAGE_FILE = os.path.abspath(f"{__file__}/../../../__init__.py")
_STANDARD_FOLDERS = [os.path.dirname(os.__file__), *(p for p in sys.path if p.endswith("lib-dynload"))]
_STANDARD_NAMES = sys.stdlib_module_names
_program_modules = sys.modules

_modules: "dict[str, Any]" = {}
_finders: "dict[str, Any]" = {}
_lock = _thread.RLock()
_loading: list[str] = []
_lent: list[str] = []
_unclaimed: dict[str, ModuleType] = {}
"""The originals of the C modules that the program has not imported."""


class _SysView(ModuleType):
    def __init__(self, **own: object) -> None:
        super().__init__("sys")
        for name, value in vars(sys).items():
            if (callable(value) and "hook" not in name) or name in _SYS_CONSTANTS:
                vars(self)[name] = value
        vars(self).update(own)

    def __getattr__(self, name: str) -> "Any":
        return getattr(sys, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(sys, name, value)
        if name in vars(self):
            vars(self)[name] = value


def import_module(name: str, package: str | None = None) -> "Any":
    """`importlib.import_module`, as a file of the debugger has it."""
    if level := len(name) - len(name.lstrip(".")):
        name = _bootstrap._resolve_name(name[level:], package, level)
    return _get(name, _debugger_sys._getframe(1).f_globals.get("__name__", ""))


def _import(
    name: str,
    globals: "dict[str, Any] | None" = None,
    locals: object = None,
    fromlist: "Sequence[str] | None" = (),
    level: int = 0,
) -> "Any":
    if globals is not None and fromlist is not None and not fromlist:  # how `PyImport_Import` calls it
        return _import_for_c(name)
    importer = (globals or {}).get("__name__", "")
    if level:
        name = _bootstrap._resolve_name(name, (globals or {})["__package__"], level)
    module = _get(name, importer)
    if not fromlist:
        return _get(name.partition(".")[0], importer)
    for member in fromlist if "__path__" in vars(module) else ():
        if member != "*" and not hasattr(module, member):
            try:
                setattr(module, member, _get(f"{name}.{member}", importer))
            except ModuleNotFoundError as error:
                if error.name != f"{name}.{member}":
                    raise
    return module


def _import_for_c(name: str) -> "Any":
    _lend(name)
    return _program_modules.get(name) or _program_import(name)


def _lend(name: str) -> None:
    """C code finds its imports in the real `sys.modules`. While the program cannot look, lend it ours."""
    if name not in _program_modules and _loading and not _thread._count():
        module = _load(name)
        _program_modules[name] = _unclaimed.get(name, module)
        _lent.append(name)


def _lend_typing() -> None:
    """A generic class has C code import it from a frame of `abc`, whose imports do not come here."""
    if "typing" in _modules:
        _lend("typing")


def _recall_loans() -> None:
    while _lent:
        _program_modules.pop(_lent.pop(), None)


def _get(name: str, importer: str) -> "Any":
    top = name.partition(".")[0]
    if not importer.startswith(_PACKAGE):
        return _load(name)
    if name == "sys":
        return _debugger_sys
    if (
        name == "builtins"
        or f"{name}.".startswith(_PROGRAM_SIDE)
        or (top != _PACKAGE and top not in _STANDARD_NAMES)
        or (top in _WATCHED and f"{importer}.".startswith(_RUNTIMES))
    ):
        _recall_loans()
        _program_import(name)
        _lend_typing()
        return _program_modules[name]
    return _load(name)


def _load(name: str) -> "Any":
    if name in _modules and name not in _loading:
        return _modules[name]
    with _lock:
        parent, _, child = name.rpartition(".")
        package = _load(parent) if parent else None
        if name not in _modules:
            spec = _find(name, package)
            _loading.append(name)
            try:
                _execute(spec)
            except BaseException:
                _modules.pop(name, None)
                raise
            finally:
                _loading.pop()
                if not _loading:
                    _recall_loans()
            if package is not None:
                setattr(package, child, _modules[name])
        return _modules[name]


def _find(name: str, package: ModuleType | None) -> "ModuleSpec":
    spec: ModuleSpec | None = None
    if name == _PACKAGE:
        spec = _external.spec_from_file_location(name, _PACKAGE_FILE)
    elif name not in _UNSHAREABLE:
        spec = _bootstrap.BuiltinImporter.find_spec(name) or _bootstrap.FrozenImporter.find_spec(name)
        for folder in _STANDARD_FOLDERS if package is None else getattr(package, "__path__", ()):
            if folder not in _finders:
                _finders[folder] = _external.FileFinder(folder, *_external._get_supported_file_loaders())
            spec = spec or _finders[folder].find_spec(name)
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return spec


def _execute(spec: "ModuleSpec") -> None:
    loader: Any = spec.loader
    if loader is _bootstrap.BuiltinImporter or isinstance(loader, _external.ExtensionFileLoader):
        _modules[spec.name] = _copy(_native(spec))
        return
    module = _modules[spec.name] = _bootstrap.module_from_spec(spec)
    module.__builtins__ = _builtins
    _lend_typing()
    exec(loader.get_code(spec.name), vars(module))
    _adapt(module)


def _native(spec: "ModuleSpec") -> ModuleType:
    theirs = _program_modules.get(spec.name)
    if theirs is not None and getattr(theirs.__spec__, "origin", None) == spec.origin:
        return theirs
    known = set(_program_modules)
    module: ModuleType = (_imp.create_builtin if spec.origin == "built-in" else _imp.create_dynamic)(spec)
    if _program_modules.get(spec.name) is module:  # one of the older kind has entered itself
        del _program_modules[spec.name]
    if theirs is not None:
        _program_modules[spec.name] = theirs
    _bootstrap._init_module_attrs(spec, module)
    _imp.exec_dynamic(module)
    _unclaimed[spec.name] = module
    for name in _program_modules.keys() - known:
        if name.startswith(f"{spec.name}."):  # as `math` enters `math.integer`
            _unclaimed[name] = _program_modules.pop(name)
    return module


def _copy(module: ModuleType) -> ModuleType:
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module))
    return copy


def _adapt(module: "Any") -> None:
    """Mend the few functions that would not do their job in a private copy."""
    if module.__name__ == "importlib":
        module.import_module = import_module
    elif module.__name__ == "dataclasses":  # it knows a field by a marker, and the program's copy has another
        module.fields = lambda value: tuple(
            field for field in value.__dataclass_fields__.values() if field._field_type.name == "_FIELD"
        )
    elif module.__name__ == "types":  # it takes this from `sys`
        module.ModuleType = ModuleType
    elif module.__name__ == "warnings":
        module.catch_warnings = _IgnoringWarnings


class _IgnoringWarnings:
    """`catch_warnings(action="ignore")`. The interpreter obeys only the program's list of filters."""

    def __init__(self, *, action: str = "ignore", category: type[Warning] = Warning) -> None:
        self._filter = action, None, category, None, 0

    def __enter__(self) -> None:
        self._filters = getattr(_program_modules.get("warnings"), "filters", _modules["_warnings"].filters)
        self._filters.insert(0, self._filter)

    def __exit__(self, *details: object) -> None:
        self._filters[:] = [entry for entry in self._filters if entry is not self._filter]


def _frozen(name: str, **given: object) -> "Any":
    module = ModuleType(name)
    vars(module).update(given, __builtins__=_builtins)
    exec(_imp.get_frozen_object(name), vars(module))
    return module


_builtins["__import__"] = _import
_modules.update(
    (name, _copy(module))
    for name, module in _program_modules.items()
    if name in _COPIED or name in sys.builtin_module_names
)
_modules["__main__"] = ModuleType("__main__")
_debugger_sys, _modules["sys"] = _SysView(), _SysView(modules=_modules, warnoptions=[])
# This file's own tools must be out of reach too, for an import may come at any stop.
globals().update(_imp=_modules["_imp"], _thread=_modules["_thread"])
_bootstrap = _frozen("_frozen_importlib", sys=sys, _imp=_imp)
_external = _bootstrap._bootstrap_external = _frozen("_frozen_importlib_external")
_external._set_bootstrap_module(_bootstrap)
vars(_modules["builtins"]).update(_builtins)
import_module("..import_hooks", f"{_PACKAGE}.debugger.agent").hand_over(_unclaimed)

"""Finding the method that a class inherits, from source alone."""

from __future__ import annotations

from collections.abc import Sequence

from .statements import Scope
from .texts import Source


def inherited(name: str, sources: Sequence[Source]) -> list[tuple[Source, Scope]]:
    """For each class that `Class.method` may mean, the method of its nearest base that has one."""
    owner, _, method = name.rpartition(".")
    found = []
    for source in sources:
        for scope in source.statements.classes(owner):
            try:
                order = _Hierarchy(sources).model(source, scope).__mro__
            except (TypeError, RecursionError):  # bases in no consistent order
                continue
            bases = (vars(model)["definition"] for model in order[1:-1])
            found += [
                (home, function)
                for home, base in bases
                for function in home.statements.scopes.values()
                if function.is_function and function.name == f"{base.name}.{method}"
            ][:1]
    return list(dict.fromkeys(found))


class _Hierarchy:
    """Empty classes with the same bases, so that Python itself works out the order of lookup."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._models: dict[Scope, type] = {}

    def model(self, source: Source, scope: Scope) -> type:
        if scope not in self._models:
            definitions = filter(None, (self._base(name, source, scope) for name in scope.bases))
            bases = tuple(self.model(*definition) for definition in definitions)
            self._models[scope] = type(scope.name, bases, {"definition": (source, scope)})
        return self._models[scope]

    def _base(self, name: str, source: Source, heir: Scope) -> tuple[Source, Scope] | None:
        named = ((home, s) for home in (source, *self._sources) for s in home.statements.classes(name))
        return next(((home, scope) for home, scope in named if scope is not heir), None)

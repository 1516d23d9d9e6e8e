"""Running the user's expressions and statements in a frame."""

from __future__ import annotations

import ast
import functools
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from types import CodeType, CoroutineType, FrameType
from typing import Any

from ....scheduler import view
from ....scheduler.errors import RemoteAccess
from ....scheduler.kernel.node import Node
from ...records import CommandError
from ..tracing import frame_locals
from .frames import Shown, World

REFUSAL = "the debugger never changes the schedule, so its expressions cannot call the runtime"


class Interrupted(BaseException):
    """Ends an expression that the user has lost patience with."""


@dataclass(frozen=True)
class Snippet:
    code: CodeType
    is_expression: bool
    names: frozenset[str]
    owners: frozenset[str]
    """The names whose fields it uses."""
    target: str
    """What an assignment assigns to."""
    has_scopes: bool
    may_change: bool


@functools.lru_cache(maxsize=256)
def prepare(text: str) -> Snippet:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip())
            nodes = list(ast.walk(tree))
            if any(isinstance(node, ast.Await) for node in nodes):
                raise CommandError(REFUSAL)
            if any(isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del) for node in nodes):
                raise CommandError("a variable cannot be deleted at the prompt: assign None to it")
            only = tree.body[0] if len(tree.body) == 1 else None
            if isinstance(only, ast.Expr):
                code = compile(ast.Expression(only.value), "<stdb>", "eval", dont_inherit=True)
            else:
                code = compile(tree, "<stdb>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise CommandError(f"{type(error).__name__}: {getattr(error, 'msg', error)}") from None
    names = [node for node in nodes if isinstance(node, ast.Name)]
    target = only.targets[0] if isinstance(only, ast.Assign) else getattr(only, "target", None)
    return Snippet(
        code,
        isinstance(only, ast.Expr),
        frozenset(name.id for name in names),
        frozenset(
            n.value.id for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)
        ),
        ast.unparse(target) if target is not None and isinstance(only, (ast.Assign, ast.AugAssign)) else "",
        any(isinstance(node, (ast.Lambda, ast.comprehension)) for node in nodes),
        not isinstance(only, ast.Expr) or any(isinstance(node, (ast.Call, ast.NamedExpr)) for node in nodes),
    )


def describe_error(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text[:2000]}".removesuffix(": ")


class Evaluator:
    def __init__(self, world: World) -> None:
        self._world = world
        self.running = False
        """Whether the user's code is running, and may be interrupted."""

    def frozen(self, node: Node | None = None) -> view.Frozen:
        return view.Frozen(REFUSAL, node)

    def original(self, value: Any) -> Any:
        """The object that a stand-in stands for, if it is in this process; then its fields can be read."""
        if not view.is_remote(value):
            return value
        _, index, creation, number = view.address(value)
        node = self._world.node(index)
        found = view.object_at(node, number) if node is not None and node.creation == creation else None
        return value if found is None else found

    def test(self, snippet: Snippet, frame: FrameType | None, extra: Mapping[str, Any] | None) -> Any:
        """An expression in a running frame, at the least cost. Raises what it raises."""
        if frame is None:
            return self.within(snippet, {}, extra or {})
        self.running = True
        try:
            if extra is None and not snippet.has_scopes and not snippet.may_change:
                if not snippet.owners:
                    return eval(snippet.code, frame.f_globals, frame_locals.read(frame))
                try:
                    with view.Frozen(REFUSAL):  # for a property
                        return eval(snippet.code, frame.f_globals, frame_locals.read(frame))
                except RemoteAccess:
                    pass
            variables = frame_locals.read(frame) if extra is None else {**extra, **frame_locals.read(frame)}
            return self.within(snippet, frame.f_globals, variables)
        finally:
            self.running = False

    def within(self, snippet: Snippet, globals_: dict[str, Any], variables: Mapping[str, Any]) -> Any:
        with self.frozen():
            return eval(snippet.code, self._namespace(snippet, globals_, variables))

    def _namespace(
        self, snippet: Snippet, globals_: dict[str, Any], variables: Mapping[str, Any]
    ) -> dict[str, Any]:
        # One namespace serves as the globals, so that comprehensions and lambdas see the frame's variables.
        space = dict(variables) if snippet.may_change else {}  # a call may be of `locals` or `eval`
        for name in snippet.names:
            if name in variables:
                value = variables[name]
            elif name in globals_:
                value = globals_[name]
            else:
                continue
            space[name] = self.original(value) if name in snippet.owners else value
        return space

    def run(self, snippet: Snippet, shown: Shown | None, node: Node | None) -> Any:
        """Run what was typed at the prompt, and write what it assigns back to the frame."""
        globals_ = shown.frame.f_globals if shown else vars(sys.modules["__main__"])
        # The built-in `exit` would close the program's standard input.
        space = {"exit": sys.exit, "quit": sys.exit} | globals_
        space |= self._namespace(snippet, globals_, shown.variables() if shown else {})
        before = dict(space)
        self.running = True
        try:
            with self.frozen(node):
                value = eval(snippet.code, space)
        except Interrupted:
            raise CommandError("interrupted") from None
        except BaseException as error:
            raise CommandError(describe_error(error)) from None
        finally:
            self.running = False
            for name, new in space.items():
                if name != "__builtins__" and (name not in before or before[name] is not new):
                    if shown is None:
                        globals_[name] = new
                    else:
                        shown.assign(name, new)
        if type(value) is CoroutineType and not value.cr_suspended and snippet.may_change:
            value.close()
            raise CommandError(f"that would have to be awaited, and {REFUSAL}")
        return value

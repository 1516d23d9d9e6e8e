"""Requests that begin and end a session."""

from __future__ import annotations

import argparse
import os
import shlex
from dataclasses import replace

from ....debugger.protocol import Program
from ....debugger.records import CommandError
from ....scheduler.settings import MAX_NODES, TRANSPORTS
from ...program_arguments import program_from
from ..adapter import Adapter, Options
from ..framing import Json
from ..request import Arguments, Request
from .table import CAPABILITIES, handles


@handles("initialize")
def initialize(adapter: Adapter, request: Request) -> Json:
    path_format = request.get("pathFormat", "path")
    if path_format not in ("path", "uri"):
        raise CommandError('`pathFormat` must be "path" or "uri"')
    adapter.sources.use_uris = path_format == "uri"
    client = adapter.client
    client.first_line = int(request.get("linesStartAt1", True))
    client.first_column = int(request.get("columnsStartAt1", True))
    client.can_refresh = request.get("supportsInvalidatedEvent", False)
    client.shows_types = request.get("supportsVariableType", False)
    return CAPABILITIES


@handles("launch", shows_errors=True)
def launch(adapter: Adapter, request: Request) -> None:
    """Check the program. It starts at `configurationDone`, when its breakpoints are known."""
    if adapter.launched:
        raise CommandError("a program has been launched already")
    debugging = not request.get("noDebug", False)
    adapter.options = Options(
        stop_on_entry=request.get("stopOnEntry", False) and debugging,
        debugging=debugging,
        commands=request.each("commands", str) if debugging else [],
    )
    cwd = request.get("cwd", "") or os.curdir
    try:
        os.chdir(cwd)  # so that the files of `source` and `save breakpoints` are found there too
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot work in {cwd}: {getattr(error, 'strerror', error)}") from None
    program = _program(request)
    if not program.module:
        adapter.sources.remember(program.target)
    adapter.open(program)
    if not debugging:
        adapter.session.dispatch("set history off")
    adapter.client.respond(request)
    adapter.client.event("initialized")


def _program(request: Request) -> Program:
    script, module = request.get("program", ""), request.get("module", "")
    if bool(script) == bool(module):
        raise CommandError("the launch configuration needs either `program` or `module`")
    nodes, transport = request.optional("nodes", int), request.optional("transport", str)
    if nodes is not None and not 1 <= nodes <= MAX_NODES:
        raise CommandError(f"`nodes` must be from 1 to {MAX_NODES}")
    if transport is not None and transport not in TRANSPORTS:
        raise CommandError(f"`transport` must be one of: {', '.join(TRANSPORTS)}")
    flags = argparse.Namespace(
        program=["--", script, *_args(request)] if script else _args(request),
        module=[module] if module else None,
        nodes=nodes,
        transport=transport,
        seed=request.optional("seed", int),
        replay=request.optional("replay", str),
    )
    program = program_from(flags)
    assert program is not None
    variables = request.optional("env", dict) or {}
    return replace(
        program,
        env={name: Arguments(variables).need(name, str) for name in variables},
        stdin_file=request.optional("stdin", str),
        launcher=request.optional("launcher", str),
        address=request.optional("address", str),
    )


def _args(request: Request) -> list[str]:
    if not request.holds("args", str):
        return request.each("args", str)
    try:
        return shlex.split(request.need("args", str))
    except ValueError as error:
        raise CommandError(f"bad `args`: {error}") from None


@handles("attach", shows_errors=True)
def attach(adapter: Adapter, request: Request) -> None:
    raise CommandError('stdb cannot attach to a running program: use "request": "launch"')


@handles("configurationDone", supportsConfigurationDoneRequest=True)
def configuration_done(adapter: Adapter, request: Request) -> None:
    session = adapter.session
    if session.engine.runs:
        raise CommandError("the program has been started already")
    adapter.client.respond(request)
    adapter.running = True
    session.execute_all(adapter.options.commands, "`commands`")
    if not session.engine.runs and not session.finished:
        adapter.move(request, "start" if adapter.options.stop_on_entry else "run")


@handles("disconnect", while_running=True)
def disconnect(adapter: Adapter, request: Request) -> None:
    adapter.close()
    adapter.finished = True

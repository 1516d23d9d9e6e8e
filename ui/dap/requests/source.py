"""The request for source that the editor cannot read from disk."""

from __future__ import annotations

from ..adapter import Adapter
from ..framing import Json
from ..request import Arguments, Request
from .table import handles


@handles("source", while_running=True)
def source(adapter: Adapter, request: Request) -> Json:
    wanted = Arguments(request.optional("source", dict) or {})
    if reference := wanted.count("sourceReference") or request.count("sourceReference"):
        text = adapter.sources.text_of(reference)
    else:
        text = adapter.session.engine.sources.find(adapter.sources.path_of(wanted)).text
    return {"content": text, "mimeType": "text/x-python"}

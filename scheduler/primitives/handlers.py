"""Every kind of message, and the function that takes it."""

from ..kernel import tracepoints
from ..kernel.node import Node
from ..remote.message import Message
from ..remote.messenger import Services
from . import channel, future, mailbox, proxies, proxy_home, spawn
from .objects import RemoteObject


def _on_lost(node: Node, message: Message) -> None:
    if tracepoints.nodelost is not None:
        tracepoints.nodelost(node, message.source)
    # This is the order in which threads learn of the loss, so seeds and saved schedules depend on it.
    for on_lost in spawn.on_lost, proxy_home.on_lost, proxies.on_lost, future.on_lost:
        on_lost(node, message)


SERVICES = Services(
    handlers={
        "future": future.on_request,
        "result": future.on_result,
        "reply": channel.on_reply,
        "refund": channel.on_reply,
        "send": mailbox.on_mail,
        "spawn": spawn.on_spawn,
        "monitor": spawn.on_monitor,
        "down": spawn.on_down,
        "kill": spawn.on_kill,
        "unlink": spawn.on_kill,
        "echo": spawn.on_echo,
        "echoed": spawn.on_echoed,
        "take": proxy_home.on_question,
        "peek": proxy_home.on_question,
        "hurry": proxy_home.on_hurry,
        "value": proxies.on_answer,
        "there": proxies.on_answer,
        "nothing": proxies.on_answer,
        "lost": _on_lost,
    },
    proxy_makers={
        "future": proxies.FutureProxy.create,
        "channel": proxies.ChannelProxy.create,
        "object": RemoteObject,
    },
)

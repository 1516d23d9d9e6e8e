"""Every option is as likely as any other. Best for races that need many switches close together."""

from __future__ import annotations

from random import Random

from ....scheduler.choices import Policy, Uniform


def create(random: Random, horizon: int) -> Policy:
    return Uniform(random)

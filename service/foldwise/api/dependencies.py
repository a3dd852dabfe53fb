"""What routes take from the application and from headers."""

import re
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request

from foldwise.services.call_limits import CallLimits
from foldwise.services.project import Project
from foldwise.services.run_watch import RunWatch

LONGEST_WAIT_SECONDS = 60


async def current_project(request: Request) -> Project:
    project: Project = request.state.project
    return project


async def call_limits(request: Request) -> CallLimits:
    settings = request.app.state.settings
    return CallLimits(settings.max_call_values, settings.max_call_resampling)


@dataclass(frozen=True)
class Patience:
    """How long the caller will wait for a run to end."""

    seconds: float | None
    watch: RunWatch


async def caller_patience(
    request: Request,
    prefer: Annotated[
        str | None, Header(alias="Prefer", description="`wait=N`: answer when the run ends, or after N (≤ 60) seconds.")
    ] = None,
) -> Patience:
    # RFC 7240: a preference that is not understood is ignored.
    preferences = ",".join(request.headers.getlist("Prefer")) if prefer else ""
    asked = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', preferences, re.IGNORECASE)
    return Patience(min(float(asked[1]), LONGEST_WAIT_SECONDS) if asked else None, request.app.state.watch)


CurrentProject = Annotated[Project, Depends(current_project)]
Limits = Annotated[CallLimits, Depends(call_limits)]
CallerPatience = Annotated[Patience, Depends(caller_patience)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A repeat of the request with this key gives what the first one made.",
    ),
]

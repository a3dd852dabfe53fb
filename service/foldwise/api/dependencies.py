"""What routes take from the application and from headers."""

import re
import time
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Header, Request

from foldwise.services.call_limits import CallLimits
from foldwise.services.project import Project
from foldwise.services.run_watch import RunWatch

# Proxies give up on a reply after 60 seconds, and the caller would then not learn the run's id.
LONGEST_WAIT_SECONDS = 55


async def current_project(request: Request) -> Project:
    project: Project = request.state.project
    return project


async def call_limits(request: Request) -> CallLimits:
    settings = request.app.state.settings
    return CallLimits(settings.max_call_values, settings.max_call_resampling)


@dataclass(frozen=True)
class Patience:
    """How long the caller will wait for a run to end."""

    asked: float | None
    # None in a call process, which does no waiting.
    watch: RunWatch | None
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float | None:
        """From now on. A proxy's clock has been running while the request was checked."""
        left = max(0, self.began + LONGEST_WAIT_SECONDS - time.monotonic())
        return None if self.asked is None else min(self.asked, left)


async def caller_patience(
    request: Request,
    prefer: Annotated[
        str | None,
        Header(alias="Prefer", description="`wait=N`: answer when the run ends, or after N seconds (55 at most)."),
    ] = None,
) -> Patience:
    # RFC 7240: a preference that is not understood is ignored.
    preferences = ",".join(request.headers.getlist("Prefer")) if prefer else ""
    asked = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', preferences, re.IGNORECASE)
    return Patience(float(asked[1]) if asked else None, request.app.state.watch)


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

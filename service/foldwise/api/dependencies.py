"""What routes take from the application and from headers."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request

from foldwise.services.endings import Endings
from foldwise.services.project import Project

LONGEST_WAIT_SECONDS = 60


async def current_project(request: Request) -> Project:
    project: Project = request.app.state.project
    return project


@dataclass(frozen=True)
class Patience:
    """How long the caller will wait for a run to end."""

    seconds: float | None
    endings: Endings

    async def wait_for(self, run_id: str) -> None:
        if not self.seconds:
            return
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        with self.endings.awaiting(run_id, lambda: loop.call_soon_threadsafe(ended.set)), suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), self.seconds)


async def caller_patience(
    request: Request,
    prefer: Annotated[
        str | None, Header(alias="Prefer", description="`wait=N`: answer when the run ends, or after N (≤ 60) seconds.")
    ] = None,
) -> Patience:
    # RFC 7240: a preference that is not understood is ignored.
    preferences = ",".join(request.headers.getlist("Prefer")) if prefer else ""
    asked = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', preferences, re.IGNORECASE)
    return Patience(min(float(asked[1]), LONGEST_WAIT_SECONDS) if asked else None, request.app.state.endings)


CurrentProject = Annotated[Project, Depends(current_project)]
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

"""What a run's `webhook_url` is sent."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from foldwise.schemas.base import Reply
from foldwise.schemas.problem_details import ProblemDetails
from foldwise.schemas.reports import Estimate
from foldwise.schemas.runs import Status


class EndedRun(Reply):
    """These fields are the run's own. `GET /v1/runs/{id}` has the rest."""

    id: str
    kind: str
    name: str | None
    tags: list[str]
    status: Status
    summary: dict[str, Estimate]
    error: ProblemDetails | None
    finished_at: datetime
    verdict: str | None = None
    headline: str | None = None


class WebhookMessage(Reply):
    type: Literal["run.succeeded", "run.failed", "run.cancelled"]
    timestamp: datetime = Field(description="When the run ended.")
    data: EndedRun

"""What every kind of run has."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from foldwise.schemas.base import Name, PageQuery, Reply, Task, Warning
from foldwise.schemas.datasets import Data
from foldwise.schemas.model_specs import ModelSpec
from foldwise.schemas.problem_details import ProblemDetails
from foldwise.schemas.reports import Classes, Estimate, ReportOptions

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


class RunRequest(ReportOptions, Classes):
    data: Data
    target: str
    task: Task | None = Field(default=None, description="By default it follows from the rest of the request.")
    weight: str | None = Field(default=None, description="A column of relative weights.")
    name: Name | None = None
    tags: list[Name] = Field(default=[], max_length=50)
    timeout_seconds: Annotated[float, Field(gt=0, le=1e9)] | None = None

    @property
    def dataset_id(self) -> str:
        """Of a submitted request, whose inline data has become a dataset."""
        assert self.data.dataset_id is not None
        return self.data.dataset_id


class Problem(RunRequest):
    """What to learn, and from what."""

    features: list[str] | None = Field(default=None, description="By default, every column with no other role.")
    exclude: list[str] = Field(default=[], description="Columns that are no features.")
    categorical: list[str] = Field(default=[], description="Number columns whose values are only names.")


class ModelProblem(Problem):
    model: ModelSpec


class Progress(Reply):
    done: int
    total: int


class Provenance(Reply):
    version: str
    dataset_sha256: str


class RunBase(Reply):
    id: str
    kind: str
    name: str | None
    tags: list[str]
    status: Status
    progress: Progress
    summary: dict[str, Estimate]
    error: ProblemDetails | None
    warnings: list[Warning]
    attempts: int
    provenance: Provenance
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ListedRun(RunBase):
    request: dict[str, Any]


class RunPage(Reply):
    items: list[ListedRun]
    next_cursor: str | None


class RunQuery(PageQuery):
    kind: Name | None = None
    status: Status | None = None
    tag: Name | None = None
    dataset_id: Name | None = None
    model_id: Name | None = Field(default=None, description="Runs that used or made this model.")
    created_after: datetime | None = Field(default=None, description="In UTC, unless it has an offset.")

"""A bootstrap: how much a fit's parameters and scores depend on the rows that it happened to get."""

from typing import Annotated, Literal

from pydantic import Field

from foldwise.schemas.base import WHOLE, Reply
from foldwise.schemas.reports import Interval
from foldwise.schemas.runs import RunBase
from foldwise.schemas.splits import GroupBy
from foldwise.schemas.training import TrainingProblem

MAX_REPLICATES = 20_000


class BootstrapRequest(TrainingProblem):
    replicates: Annotated[int, Field(ge=2, le=MAX_REPLICATES), WHOLE] = 1000
    group_by: GroupBy = None


class BootstrapParameter(Reply):
    term: str
    label: str | None
    estimate: float | None = Field(description="Of the fit on all rows.")
    std: float | None = None
    bias: float | None = Field(default=None, description="The replicates' mean less `estimate`.")
    interval: Interval | None = None
    replicates_used: int = Field(default=0, description="Those in which it has a value.")
    quantiles: list[float] | None = Field(default=None, description="Of the replicates, at 0%, 2.5%, 5%, … 100%.")
    undefined: str | None = Field(default=None, description="Why any of these is null.")


class BootstrapScores(Reply):
    apparent: float | None = Field(description="Of the fit on all rows, on those rows.")
    out_of_bag: float | None = Field(description="Of each refit on the rows that it did not draw; the mean.")
    point632: float | None
    point632_plus: float | None
    optimism_corrected: float | None
    no_information: float | None = Field(description="Of the same predictions, given to rows at random.")
    replicates_used: int = Field(description="Those with an out-of-bag value.")
    undefined: str | None = Field(description="Why any of these is null.")


class BootstrapResult(Reply):
    parameters: list[BootstrapParameter]
    metrics: dict[str, BootstrapScores]
    baseline: dict[str, float | None] = Field(description="What the best constant scores on all rows.")
    replicates_used: int
    replicates_failed: int = Field(description="Those that could not be fitted, or that drew one class alone.")
    replicates_without_test_rows: int = Field(description="Of those used, the ones that drew every row.")


class BootstrapRun(RunBase):
    kind: Literal["bootstrap"]
    request: BootstrapRequest
    result: BootstrapResult | None

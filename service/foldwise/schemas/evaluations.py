"""An evaluation: the scores of a dataset's prediction columns, or of a stored model on it."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_serializer, model_validator

from foldwise.schemas.base import Label, Name, Reply, Request, problem
from foldwise.schemas.datasets import Data
from foldwise.schemas.pairs import Verdict
from foldwise.schemas.reports import MAX_LEVELS, Estimate, Report, ScoreBounds
from foldwise.schemas.runs import RunBase, RunRequest
from foldwise.schemas.slices import Gap, GapResult, SliceBins, SliceCross
from foldwise.schemas.slices import Slice as Slice


class Where(Request):
    """The rows of a long table in which a column has this value."""

    column: str
    value: Label


class SourceFields(Request):
    """Those of a Source, for a request that has a field named `columns` too."""

    predicted: str | None = None
    scores: str | None = None
    probabilities: dict[str, str] | None = Field(default=None, description="From each label to its column.")
    quantiles: Annotated[dict[str, str], Field(min_length=1, max_length=MAX_LEVELS)] | None = Field(
        default=None, description="Of regression: from each level, such as `0.1`, to its column."
    )
    values: str | None = Field(default=None, description="Of `item_scores`: the column of scores.")
    human: str | None = Field(
        default=None, description="People's grades for a random part of the rows, by which `values` is corrected."
    )
    model_id: Name | None = None
    threshold: float | None = Field(default=None, description="A row is positive when its score is above it.")
    where: Where | None = Field(default=None, description="Its rows of a long table. `item` pairs them with others'.")

    @model_validator(mode="after")
    def _columns_or_model(self) -> Self:
        if bool(self.prediction_columns) == (self.model_id is not None):
            message = "Name prediction columns (such as `predicted`, `scores` or `values`) or a `model_id`, not both."
            raise problem("invalid_source", message)
        if self.human is not None and self.values is None:
            raise problem("invalid_source", "`human` corrects a judge's scores. Name their column in `values`.")
        return self

    @property
    def prediction_columns(self) -> dict[str, str]:
        """By the field that names each."""
        named = {"predicted": self.predicted, "scores": self.scores, "values": self.values, "human": self.human}
        named |= {f"probabilities.{label}": column for label, column in (self.probabilities or {}).items()}
        named |= {f"quantiles.{level}": column for level, column in (self.quantiles or {}).items()}
        return {field: column for field, column in named.items() if column is not None}


class Source(SourceFields):
    """Where predictions come from: columns of the data, by name, or a stored model."""

    @property
    def columns(self) -> dict[str, str]:
        return self.prediction_columns


class Scored(RunRequest):
    target: str | None = Field(  # type: ignore[assignment]
        default=None, description="The column of the truth. A run of a task that has none echoes it as empty."
    )
    task: str | None = Field(  # type: ignore[assignment]
        default=None,
        description="As `/v1/metrics?task=all` names it. Only classification and regression need not be stated.",
    )
    item: str | None = Field(default=None, description="The column that names what a row is about.")
    bounds: ScoreBounds | None = Field(default=None, description="Of `item_scores`. Scores of only 0 and 1 imply them.")
    direction: Literal["minimize", "maximize"] | None = Field(
        default=None, description="Of `item_scores`: which way is better. By default `maximize`."
    )
    query: str | None = Field(default=None, description="Of `ranking`: the column that names each row's query.")
    judgments: Data | None = Field(
        default=None,
        description="Of `ranking`: a table with the columns that `query`, `item` and `target` name. Without it the "
        "grades are in `data`, where a null score means judged but not retrieved.",
    )
    relevant_from: float | None = Field(
        default=None,
        gt=0,
        description="Of `ranking`: the lowest grade that is relevant, by default 1. NDCG ignores it.",
    )
    gain: Literal["linear", "exponential"] | None = Field(
        default=None, description="Of `ranking`: NDCG counts the grade itself (the default), or 2^grade - 1."
    )
    targets: Annotated[dict[str, str], Field(min_length=1)] | None = Field(
        default=None, description="Of `multilabel`, in place of `target`: from each label to its column of 0 and 1."
    )
    separator: Annotated[str, Field(min_length=1, max_length=10)] | None = Field(
        default=None, description="Of `multilabel`: what joins the labels in `target` and `predicted`. By default `|`."
    )
    group_by: str | None = Field(default=None, description="Rows that share this column's value are not independent.")
    fold: str | None = Field(default=None, description="The column that names each out-of-fold prediction's fold.")
    repeat: str | None = None
    slice_by: list[str] = Field(default=[], max_length=20, description="Also scores each value of each column alone.")
    slice_bins: list[SliceBins] = Field(default=[], max_length=20, description="Also scores each bin alone.")
    slice_crosses: list[SliceCross] = Field(default=[], max_length=20, description="Also each combination of values.")
    slice_rule: Literal["all", "no_harm", "report"] = Field(
        default="all",
        description="To pass, every slice must pass (`all`), or none may fail (`no_harm`), or slices do not count.",
    )
    order_by: str | None = Field(
        default=None, description="A column of times or numbers. Rows that are near in its order are not independent."
    )
    frequency: str | None = Field(default=None, description="A column of whole counts. A row stands for so many rows.")
    on_missing: Literal["refuse", "drop"] = Field(
        default="refuse", description="What to do with rows that lack a cell which scoring needs."
    )

    @property
    def _takes_no_target(self) -> bool:
        return self.task == "item_scores" or self.targets is not None

    @model_validator(mode="after")
    def _read_empty_target(self) -> Self:
        if self.target == "" and self._takes_no_target:
            self.target = None
        return self

    @field_serializer("target", when_used="json")
    def _write_empty_target(self, target: str | None) -> str | None:
        """The first release's client cannot read a run whose target is null."""
        return "" if target is None and self._takes_no_target else target

    @property
    def gap_columns(self) -> dict[str, str]:
        return {}

    @property
    def slicing_columns(self) -> dict[str, str]:
        """Those that describe a unit, by the field that names each."""
        named = {f"slice_by[{i}]": name for i, name in enumerate(self.slice_by)}
        named |= {f"slice_bins[{i}].column": bins.column for i, bins in enumerate(self.slice_bins)}
        for i, cross in enumerate(self.slice_crosses):
            named |= {f"slice_crosses[{i}].columns[{j}]": name for j, name in enumerate(cross.columns)}
        return named | self.gap_columns


class Requirement(Request):
    metric: str
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise problem("invalid_requirement", "Give `at_least`, `at_most` or both.")
        if self.at_least is not None and self.at_most is not None and self.at_least >= self.at_most:
            raise problem("invalid_requirement", "`at_least` must be below `at_most`.")
        return self


class EvaluationRequest(Source, Scored):
    requirements: list[Requirement] = Field(default=[], max_length=100)
    gaps: list[Gap] = Field(default=[], max_length=20, description="How far a metric differs between slices.")

    @property
    def gap_columns(self) -> dict[str, str]:
        return {f"gaps[{i}].column": gap.column for i, gap in enumerate(self.gaps)}


class RequirementResult(Reply):
    metric: str
    at_least: float | None
    at_most: float | None
    verdict: Verdict


class SampleSize(Reply):
    n: int
    unit: str = Field(description="Such as `rows`, `groups` or `items`.")


class Evaluated(Reply):
    report: Report = Field(description="Of all the rows together.")
    metrics: dict[str, Estimate] = Field(description="The report's or, with `fold`, the means over folds.")
    requirements: list[RequirementResult]
    verdict: Verdict | None = Field(description="Null where nothing is required.")
    size: SampleSize | None = Field(default=None, description="How much was scored.")


class EvaluatedSlice(Evaluated, Slice):
    pass


class EvaluationResult(Evaluated):
    """`requirements` are judged on all rows; `verdict` covers the gaps too, and the slices as `slice_rule` says."""

    slices: list[EvaluatedSlice]
    gaps: list[GapResult] = Field(default=[], description="In the order of the request.")


class EvaluationRun(RunBase):
    kind: Literal["evaluation"]
    request: EvaluationRequest
    result: EvaluationResult | None

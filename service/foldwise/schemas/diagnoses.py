"""A diagnosis: why a model's error is what it is."""

from typing import Literal

from pydantic import Field

from foldwise.schemas.base import Cell, Name, Reply, Request
from foldwise.schemas.reports import Estimate
from foldwise.schemas.runs import ModelProblem, RunBase
from foldwise.schemas.splits import Split


class Vary(Request):
    parameter: Name = Field(description="A field of the model.")
    values: list[Cell] = Field(min_length=1, max_length=50)


class DiagnosisRequest(ModelProblem):
    metric: str | None = Field(default=None, description="Of the curves. By default `mse` or `brier`.")
    split: Split | None = Field(default=None, description="By default, 10 shuffled folds.")
    vary: Vary | None = Field(default=None, description="For the complexity curve. By default, what suits the model.")


class ErrorParts(Reply):
    """Parts of the mean squared error or the Brier score, on the rows that refits did not draw."""

    noise: float = Field(description="An estimate of what no model of these features could predict.")
    bias: float = Field(description="Squared. What the refits' mean prediction misses, beyond the noise.")
    variance: float = Field(description="How much a prediction moves from one refit to the next.")
    algorithmic: float | None = Field(description="What the chosen solver loses to the exact one.")
    total: float
    noise_method: str
    method: str = Field(default="bootstrap", description="How the refits' rows were drawn: `bootstrap` or `jackknife`.")
    undefined: str | None = Field(description="Why `algorithmic` is null.")


class Evidence(Reply):
    metric: str = Field(description="`mse` or `brier`.")
    train: float
    validation: float
    noise: float
    baseline: float
    tolerance: float = Field(description="`balanced` is a validation error within this of the noise.")
    explanation: str


class LearningPoint(Reply):
    n_train: float = Field(description="The mean over folds.")
    train: Estimate
    validation: Estimate


class ComplexityPoint(Reply):
    value: Cell = Field(description="Of the request's `vary.parameter`.")
    train: Estimate
    validation: Estimate


class DiagnosisResult(Reply):
    verdict: Literal["underfit", "overfit", "balanced"]
    evidence: Evidence
    errors: ErrorParts
    learning_curve: list[LearningPoint]
    complexity_curve: list[ComplexityPoint]
    baseline: float | None = Field(description="What the best constant scores in the curves' metric.")


class DiagnosisRun(RunBase):
    kind: Literal["diagnosis"]
    request: DiagnosisRequest
    result: DiagnosisResult | None

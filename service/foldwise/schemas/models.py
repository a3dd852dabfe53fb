"""Stored models and their predictions."""

from datetime import datetime

from pydantic import Field

from foldwise.schemas.base import Cell, Reply, Request, Task, Warning
from foldwise.schemas.datasets import Data
from foldwise.schemas.model_specs import ModelSpec
from foldwise.schemas.reports import Cost, Interval


class Coefficient(Reply):
    term: str
    label: str | None = Field(description="The class whose log odds, against the reference, it moves.")
    estimate: float | None
    std_error: float | None
    statistic: float | None
    p_value: float | None
    interval: Interval | None
    undefined: str | None = Field(description="Why any of these is null.")


class TreeNode(Reply):
    """A row goes left when its number is at most `threshold`, or its level is in `categories`.
    A split with neither sends left all that is not missing. A leaf has no `left`."""

    id: int
    left: int | None
    right: int | None
    feature: str | None
    threshold: float | None
    categories: list[str] | None
    missing_left: bool | None
    impurity: float
    n_rows: int
    prediction: str | float
    probabilities: dict[str, float] | None


class Tree(Reply):
    n_nodes: int
    n_leaves: int
    nodes: list[TreeNode] = Field(description="From the top down.")
    rules: list[str] = Field(description="One a leaf.")


class Convergence(Reply):
    converged: bool
    reason: str
    steps: int
    losses: list[float] = Field(description="At the start, and after each step.")


class ListedModel(Reply):
    id: str
    spec: ModelSpec
    task: Task
    target: str
    features: list[str]
    labels: list[str] | None
    positive: str | None
    threshold: float | None
    costs: list[Cost] | None
    run_id: str
    created_at: datetime


class Model(ListedModel):
    coefficients: list[Coefficient] | None
    tree: Tree | None
    importances: dict[str, float] | None = Field(description="Each feature's share of the impurity removed.")
    convergence: Convergence | None
    warnings: list[Warning]


class ModelPage(Reply):
    items: list[ListedModel]
    next_cursor: str | None


class PredictionRequest(Request):
    data: Data
    keep: list[str] | None = Field(default=None, description="Columns to return beside the predictions.")
    threshold: float | None = Field(default=None, description="In place of the model's own rule.")


class Predictions(Reply):
    labels: list[str] | None
    values: list[float] | None
    probabilities: dict[str, list[float]] | None
    kept: dict[str, list[Cell]] | None
    warnings: list[Warning]

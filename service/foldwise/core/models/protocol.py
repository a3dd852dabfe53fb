"""What every kind of model does."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.labels import Categories
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Related, Sample
from foldwise.core.table import Features, Table
from foldwise.errors import Notice

# LightGBM keeps weights in single precision.
SINGLE_ROUNDING = 1e-6
# The request's `model`, defaults filled in.
Spec = Mapping[str, Any]
# JSON's values, with numpy arrays allowed among them. A stored model is its state and nothing else.
State = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """What is known of a problem before its features are read."""

    task: Task
    n_classes: int
    # For each feature, how many levels it has, or None for a number.
    levels: Sequence[int | None]
    # Whether no feature has a missing cell.
    is_complete: bool = False
    # Whether the rows' weights are known to differ.
    is_weighted: bool = False
    # The features, in the order of `levels`.
    names: Sequence[str] = ()

    @classmethod
    def of(cls, table: Table) -> "Shape":
        levels = [len(column.levels) if isinstance(column, Categories) else None for column in table.features.values()]
        task: Task = "classification" if table.n_classes else "regression"
        return cls(task, table.n_classes, levels, not table.features.incomplete, names=list(table.features))


@dataclass
class Coefficient:
    """`estimate` is None where the data do not determine it; `undefined` says why anything is None."""

    term: str
    label: str | None
    estimate: float | None
    std_error: float | None = None
    statistic: float | None = None
    p_value: float | None = None
    interval: tuple[float, float, str] | None = None
    undefined: str | None = None


@dataclass(frozen=True)
class Convergence:
    converged: bool
    reason: str
    losses: list[float]
    # Where each start ended, if there were restarts.
    restart_losses: list[float] | None = None


@dataclass(frozen=True)
class Explanation:
    """What a person can read in a fit."""

    coefficients: list[Coefficient] | None = None
    importances: dict[str, float] | None = None
    convergence: Convergence | None = None
    # Of the fit as a whole, by the names of the contract's `FitSummary`.
    summary: Mapping[str, float | str | None] | None = None


@dataclass(frozen=True)
class Size:
    """`parameters` is all that was fitted, but for a residual variance. Of them, `choices` are no numbers but
    splits, which `structure_bits` pay for. `no_likelihood` says why the fit has none."""

    parameters: float
    structure_bits: float = 0
    choices: int = 0
    no_likelihood: str | None = None
    # Whether its residuals are only rounding.
    is_exact: bool = False
    # Whether its numeric target is a Poisson count, and not normal.
    is_of_counts: bool = False
    # Whether a person can follow it.
    is_readable: bool = True


@dataclass(frozen=True, eq=False)
class Votes:
    """What some members of an ensemble predict for some rows.

    They are summed about the first member's, which keeps the digits of large, close numbers, and certainty exact.
    """

    first: Floats
    excess: Floats
    n_members: int

    def __add__(self, later: "Votes") -> "Votes":
        excess = self.excess + later.excess + later.n_members * (later.first - self.first)
        return Votes(self.first, excess, self.n_members + later.n_members)

    def mean(self) -> Floats:
        """As `predict` gives it."""
        mean = self.first + self.excess / self.n_members
        return np.clip(mean, 0, 1) if mean.ndim == 2 else mean


@dataclass(eq=False, kw_only=True)
class Model(ABC):
    """A fitted model. `notices` are the fit's own warnings."""

    kind: ClassVar[str]
    # Of a kind that can do both tasks, the one that it does unless the request states a task.
    usual_task: ClassVar[Task | None] = None

    notices: list[Notice] = field(default_factory=list)
    # What `output` multiplies each class's probability by, to undo a rebalancing.
    prior_odds: Floats | None = None
    # The classes' shares after a rebalancing that is not undone. A prediction that knows no more is exactly these:
    # its rounding follows from the classes' sizes, which tell the class of a row that was left out.
    even_shares: Floats | None = None

    @classmethod
    @abstractmethod
    def task_of(cls, spec: Spec) -> Task | None:
        """The one task that this spec can do, or None if it can do both."""

    @classmethod
    def settle(cls, spec: Spec, shape: Shape) -> Spec:
        """The spec with the defaults that depend on the problem. Refuses what cannot be fitted."""
        return spec

    @classmethod
    def exact_spec(cls, spec: Spec) -> Spec | None:
        """The same objective under a solver that finds its optimum, where there is one."""
        return None

    @classmethod
    @abstractmethod
    def fit(cls, sample: Sample, spec: Spec) -> Self: ...

    @classmethod
    def fit_many(cls, sample: Sample, specs: Sequence[Spec]) -> Iterator[Self]:
        """A fit for each spec. A shortcut goes here, and must equal the plain refits."""
        return (cls.fit(sample, spec) for spec in specs)

    @classmethod
    def shares_work(cls, spec: Spec, shape: Shape) -> bool:
        """Whether `fit_together` works for this spec, so that many samples are best given to one task."""
        return False

    @classmethod
    def fit_together(cls, related: Related, specs: Sequence[Spec]) -> list[list[Self] | None]:
        """For each sample, what `fit_many` would give but for rounding; or None where it has to."""
        raise NotImplementedError

    @classmethod
    def count_members(cls, spec: Spec) -> int:
        """Of an ensemble whose members do not depend on each other, and so can be fitted in separate tasks."""
        return 1

    @classmethod
    def fit_part(cls, sample: Sample, spec: Spec, numbers: range) -> Self:
        """The smaller ensemble of the members with these numbers."""
        raise NotImplementedError

    def votes(self, features: Features, rows: Ints) -> Votes:
        """Of an ensemble. Those of its parts add up to them."""
        raise NotImplementedError

    def pack_members(self) -> list[Any]:
        """Of a fresh ensemble: its members, in a form that can be pickled."""
        raise NotImplementedError

    @classmethod
    def join(cls, sample: Sample, members: Iterable[Any]) -> Self:
        """What `fit` gives, from all the packed members in order."""
        raise NotImplementedError

    @classmethod
    def effort(cls, spec: Spec) -> float:
        """A fit's rough cost beside a tree's, by which work is cut into tasks."""
        return 1

    @classmethod
    def can_skip_refits(cls, spec: Spec) -> bool:
        """Whether `leave_each_out` works for this spec."""
        return False

    def leave_each_out(self, sample: Sample) -> Floats:
        """Of a fresh fit: what a fit without each row would predict for it. NaN where that takes a refit."""
        raise NotImplementedError

    @abstractmethod
    def predict(self, features: Features, rows: Ints) -> Floats:
        """A number a row, or rows × classes of probabilities. Features and levels bind by name.

        From a classifier, a number a row is a score for the positive class of two, and no probability.
        """

    def output(self, features: Features, rows: Ints) -> Floats:
        return self.corrected(self.predict(features, rows))

    def correct_priors(self, odds: Floats) -> None:
        self.prior_odds = odds

    def corrected(self, predicted: Floats) -> Floats:
        if self.even_shares is not None:
            are_near = np.abs(predicted - self.even_shares) <= SINGLE_ROUNDING * self.even_shares
            return np.where(are_near.all(axis=1, keepdims=True), self.even_shares, predicted)
        if self.prior_odds is None:
            return predicted
        shifted = predicted * self.prior_odds
        return shifted / shifted.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def warn_of_cells(self, features: Features, rows: Ints) -> list[Notice]:
        """Of the cells in these rows that the model has to make do with."""
        return []

    def warn_of_assumptions(self, sample: Sample, spec: Spec) -> list[Notice]:
        """Of a fresh fit, given its own sample: what makes its standard errors and likelihood mislead."""
        return []

    def explain(self, sample: Sample, spec: Spec, positive: int | None, confidence: float) -> Explanation:
        """Of a fresh fit, given its own sample."""
        return Explanation()

    def parameters(self, sample: Sample, positive: int | None) -> list[Coefficient]:
        """The fitted numbers that mean the same in every refit, which a bootstrap can follow."""
        return []

    def restated_for(self, whole: Sample) -> Self:
        """Of a fit to a replicate: the same fit, whose `parameters` mean what those of a fit to the whole do."""
        return self

    def references(self) -> dict[str, object]:
        """By term, what a parameter is measured from. Those of two fits compare only if that is the same."""
        return {}

    @abstractmethod
    def size(self, sample: Sample, spec: Spec) -> Size:
        """Of a fresh fit, given its own sample."""

    def count_parameters(self, sample: Sample, spec: Spec) -> float:
        """Those of `size`, for a model that can tell them at less cost."""
        return self.size(sample, spec).parameters

    @abstractmethod
    def to_state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...

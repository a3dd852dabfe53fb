"""What a metric declares about itself.

A metric is a formula over a summary of the rows, such as the confusion counts. A summary is built from
weighted sums, which its `Recipe` lays out once, with any sorting done. The sums may have leading axes,
one entry a weighting, so one formula serves the point value, the baselines and every bootstrap replicate.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from foldwise.core.arrays import Floats, Ints, bin_sums, weighted_sum
from foldwise.core.metrics.row_losses import RowLosses
from foldwise.core.predictions import ClassPredictions, NumberPredictions, Predictions

Summary = TypeVar("Summary")
Direction = Literal["minimize", "maximize"]
AreaAverage = Literal["pairs", "classes", "support"]
Limits = tuple[float | None, float | None]

UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)
NON_NEGATIVE = (0.0, None)
UNBOUNDED = (None, None)


class UndefinedError(Exception):
    """These predictions give a metric no value, whatever their weights. The message says why."""


@dataclass(frozen=True, eq=False)
class Tally:
    """In each of `size` bins, the sum over its rows of weight × value. By default one bin, and values of 1.

    Where a row can lie in several bins, `values` and `bins` are of entries, and `rows` has each entry's row.
    """

    values: Floats | None = None
    bins: Ints | None = None
    size: int = 1
    rows: Ints | None = None

    def under(self, mass: Floats) -> Floats:
        mass = mass if self.rows is None else mass[..., self.rows]
        if self.bins is not None:
            return bin_sums(self.bins, mass if self.values is None else mass * self.values, self.size)
        return (mass.sum(axis=-1) if self.values is None else weighted_sum(self.values, mass))[..., None]


class SumsByUnit(NamedTuple):
    """A tally as a sparse matrix of bins × units: where each bin's entries start, and their units and amounts."""

    starts: Ints
    units: Ints
    amounts: Floats


@dataclass(frozen=True, eq=False)
class Recipe(Generic[Summary]):
    """`build` takes the sums of each tally. `summary_size` is given where it is larger than they are.

    `by_unit` spares the sums where they would be many. It takes each tally as `SumsByUnit`, and gives a function
    of units × weightings and of the shape that the weightings are to have.
    """

    tallies: Sequence[Tally]
    build: Callable[..., Summary]
    summary_size: int = 0
    by_unit: Callable[..., Callable[[Floats, tuple[int, ...]], Summary]] | None = None

    def under(self, mass: Floats) -> Summary:
        return self.build(*(tally.under(mass) for tally in self.tallies))


@dataclass(frozen=True, eq=False)
class Summariser(Generic[Summary]):
    recipe: Callable[[Any], Recipe[Summary]]
    # A quicker way to the summary under the rows' own mass, which gives None where it does not apply.
    shortcut: Callable[[Any], Summary | None] | None = None
    # Another, whose summary will do for these predictions, so that the two are made once.
    stand_in: Callable[[Any], "Summariser[Any] | None"] | None = None
    # Whether it reads only the actual and the predicted classes.
    is_of_decisions: bool = False

    def choose(self, predictions: Predictions) -> "Summariser[Any]":
        return (self.stand_in and self.stand_in(predictions)) or self

    def as_weighted(self, predictions: Predictions) -> Summary:
        summary = self.shortcut(predictions) if self.shortcut else None
        return self.recipe(predictions).under(predictions.mass) if summary is None else summary


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistic(Generic[Summary]):
    """Anything that can be computed under any weighting: a number, or one for each class or point."""

    name: str
    summariser: Summariser[Summary]
    # NaN where it is undefined.
    compute: Callable[[Summary], Floats]
    # The best over all thresholds is too high on any sample, and a bootstrap sees only part of that.
    is_maximum: bool = False
    # Whether, on these rows, a few of the highest scores of one class decide it.
    rests_on_extremes: Callable[[Any], bool] = lambda _: False
    # Of a share, the weight that it is a share of; and whether that is of rows, each a hit or a miss.
    denominator: Callable[[Summary], Floats] | None = None
    is_proportion: bool = False


def _out_of_range(_: object) -> str:
    return "The numbers are too large or too small to compute it in double precision. Rescale them."


def _always(_: object) -> bool:
    return True


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric(Statistic[Summary]):
    task: str
    direction: Direction | None
    bounds: Limits
    inputs: tuple[str, ...]
    formula: str
    # Of a metric without a direction, what a criterion holds a candidate to: its best value or, where it has none but
    # a change matters, the other candidate's.
    ideal: float | Literal["unchanged"] | None = None
    # Each row's own loss, where the metric is a mean or a ratio of those.
    by_row: Callable[[Any], RowLosses] | None = None
    # Whether it orders any two candidates as the plain mean of those losses does, though it is not that mean.
    has_sign_of_mean: bool = False
    # Of a metric that takes one of the rows' values, the gap to the next. Among many ties no resampling moves it.
    step: Callable[[Any], float] | None = None
    alias_of: str | None = None
    why_undefined: Callable[[Summary], str] = _out_of_range
    # Whether a report has it unasked.
    is_offered: Callable[[Any], bool] = _always
    # Of an average over classes, those that it leaves out because they have no value.
    left_out: Callable[[Summary], list[str]] | None = None
    # Whether the choice of the positive class changes it.
    is_of_positive_class: bool = False
    # Whether it grows with the number of rows.
    is_total: bool = False
    # Its bounds on these predictions, where those are narrower.
    narrower_bounds: Callable[[Any], Limits | None] = lambda _: None
    # Whether it is accuracy by another name, or its complement.
    counts_right_rows: bool = False
    # Of an area under ROC curves, how the classes' areas are averaged.
    area_average: AreaAverage | None = None
    # A bootstrap misjudges an extreme, and a sum of absolute errors that is nearly all noise.
    has_interval: bool = True
    # Of a regression metric, the constant prediction that does best on these rows.
    best_constant: Callable[[NumberPredictions], float] | None = None
    # Of a metric of scores or probabilities, its value on these rows where all are given the same probabilities.
    # It takes those, and the classes' shares in the rows.
    of_constant: Callable[[ClassPredictions, list[float], list[float]], float] | None = None

    @property
    def usual_name(self) -> str:
        return self.alias_of or self.name

    def as_plain_mean(self) -> "Metric[Summary]":
        """For the jackknife alone: its rows' losses, neither divided by anything nor transformed."""
        by_row = self.by_row
        assert by_row is not None
        return replace(self, by_row=lambda rows: RowLosses(by_row(rows).values))

    def limits(self, predictions: Predictions) -> Limits:
        return self.narrower_bounds(predictions) or self.bounds


@dataclass(frozen=True, eq=False, kw_only=True)
class Family:
    """Metrics that differ in one number, which ends their name: `ndcg@10` has the `prefix` `ndcg@`."""

    prefix: str
    # From the whole name and the number.
    make: Callable[[str, float], Metric[Any]]
    accepts: Callable[[float], bool]
    # What the number is, such as "a whole number of results, from 1".
    parameter: str
    example: float
    # The numbers that a report on these predictions has unasked.
    offered: Callable[[Any], Iterable[float]] = lambda _: ()

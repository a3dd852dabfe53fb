"""Metrics of decisions, all read from the confusion counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from foldwise.core.arrays import Flags, Floats, Ints, bin_sums, ratio, sum_of_others
from foldwise.core.classes import ClassSet
from foldwise.core.metrics.metric import SIGNED_UNIT, UNIT, Direction, Metric, Recipe, Statistic, Tally, UndefinedError
from foldwise.core.predictions import ClassPredictions
from foldwise.wording import quote

NO_DECISIONS = "The scores only rank the rows. Give a `threshold`, or the `predicted` classes."
NO_POSITIVE = "There is no positive class. Set `positive`, or see each class under `classes`."


@dataclass(frozen=True, eq=False)
class Confusion:
    """The weight in each cell that has rows, with the cells' classes. The properties are by class."""

    classes: ClassSet
    actual: Ints
    predicted: Ints
    cells: Floats

    def _by_class(self, labels: Ints, chosen: Flags) -> Floats:
        return bin_sums(labels[chosen], self.cells[..., chosen], len(self.classes.labels))

    @cached_property
    def tp(self) -> Floats:
        return self._by_class(self.actual, self.actual == self.predicted)

    @cached_property
    def fp(self) -> Floats:
        return self._by_class(self.predicted, self.actual != self.predicted)

    @cached_property
    def fn(self) -> Floats:
        return self._by_class(self.actual, self.actual != self.predicted)

    @cached_property
    def tn(self) -> Floats:
        # From both margins, so that it is exactly zero wherever a rate's denominator should be.
        by_actual, by_predicted = sum_of_others(self.support) - self.fp, sum_of_others(self.tp + self.fp) - self.fn
        return np.maximum(np.minimum(by_actual, by_predicted), 0)

    @cached_property
    def support(self) -> Floats:
        return self.tp + self.fn

    @cached_property
    def total(self) -> Floats:
        return np.asarray(self.support.sum(axis=-1))

    def matrix(self) -> Floats:
        """Actual × predicted."""
        counts = np.zeros((len(self.classes.labels),) * 2)
        counts[self.actual, self.predicted] = self.cells
        return counts


def summarise_confusion(predictions: ClassPredictions) -> Recipe[Confusion]:
    if predictions.predicted is None:
        raise UndefinedError(NO_DECISIONS)
    cells = predictions.actual * predictions.n_classes + predictions.predicted
    is_used = np.bincount(cells) > 0
    actual, predicted = np.divmod(np.flatnonzero(is_used), predictions.n_classes)
    tally = Tally(bins=(np.cumsum(is_used) - 1)[cells], size=len(actual))
    return Recipe([tally], partial(Confusion, predictions.classes, actual, predicted))


@dataclass(frozen=True)
class ClassRate:
    """A statistic that each class has: hits / (hits + misses)."""

    name: str
    direction: Direction
    formula: str
    hits: Callable[[Confusion], Floats]
    misses: Callable[[Confusion], Floats]
    undefined_when: str
    is_proportion: bool = True

    def by_class(self, confusion: Confusion) -> Floats:
        return ratio(self.hits(confusion), self.denominator(confusion))

    def denominator(self, confusion: Confusion) -> Floats:
        return self.hits(confusion) + self.misses(confusion)

    @cached_property
    def statistic(self) -> Statistic[Confusion]:
        return Statistic(
            name=f"{self.name} by class",
            summariser=summarise_confusion,
            compute=self.by_class,
            denominator=self.denominator,
            is_proportion=self.is_proportion,
        )

    def why_undefined(self, label: str) -> str:
        return f"{self.undefined_when.format(quote(label))}, so {self.formula} is 0/0."


_NONE_ARE, _ALL_ARE = "No row is of class {}", "Every row is of class {}"
PRECISION = ClassRate(
    "precision", "maximize", "tp / (tp + fp)", lambda c: c.tp, lambda c: c.fp, "No row is predicted as {}"
)
RECALL = ClassRate("recall", "maximize", "tp / (tp + fn)", lambda c: c.tp, lambda c: c.fn, _NONE_ARE)
F1 = ClassRate(
    "f1",
    "maximize",
    "2 tp / (2 tp + fp + fn)",
    lambda c: 2 * c.tp,
    lambda c: c.fp + c.fn,
    "No row is of class {} or predicted as it",
    is_proportion=False,
)
CLASS_RATES = (
    PRECISION,
    RECALL,
    ClassRate("specificity", "maximize", "tn / (tn + fp)", lambda c: c.tn, lambda c: c.fp, _ALL_ARE),
    ClassRate("false_positive_rate", "minimize", "fp / (fp + tn)", lambda c: c.fp, lambda c: c.tn, _ALL_ARE),
    ClassRate("false_negative_rate", "minimize", "fn / (fn + tp)", lambda c: c.fn, lambda c: c.tp, _NONE_ARE),
    ClassRate(
        "negative_predictive_value",
        "maximize",
        "tn / (tn + fn)",
        lambda c: c.tn,
        lambda c: c.fn,
        "Every row is predicted as {}",
    ),
    F1,
)


def _accuracy(c: Confusion) -> Floats:
    return ratio(c.tp.sum(axis=-1), c.total)


def _covariance(c: Confusion) -> Floats:
    return np.asarray((c.tp * c.tn - c.fp * c.fn).sum(axis=-1))


def _kappa(c: Confusion) -> Floats:
    return ratio(_covariance(c), (c.support * (c.tn + c.fn)).sum(axis=-1))


def _mcc(c: Confusion) -> Floats:
    actual_spread = (c.support * (c.tn + c.fp)).sum(axis=-1)
    predicted_spread = ((c.tp + c.fp) * (c.tn + c.fn)).sum(axis=-1)
    return ratio(_covariance(c), np.sqrt(actual_spread * predicted_spread))


def _weighted_kappa(c: Confusion, power: int) -> Floats:
    if not c.classes.ordinal:
        raise UndefinedError("The classes have no order. Set `ordinal`, with `labels` from lowest to highest.")
    places = np.arange(len(c.classes.labels))
    distance = np.abs(places[:, None] - places) ** power
    observed = (c.cells * distance[c.actual, c.predicted]).sum(axis=-1) * c.total
    by_chance = (np.einsum("...a,ap->...p", c.support, distance) * (c.tp + c.fp)).sum(axis=-1)
    return 1 - ratio(observed, by_chance)


def _positive(c: Confusion) -> int:
    if c.classes.positive is None:
        raise UndefinedError(NO_POSITIVE)
    return c.classes.positive


_metric = partial(
    Metric[Confusion],
    task="classification",
    direction="maximize",
    bounds=UNIT,
    inputs=("predicted",),
    summariser=summarise_confusion,
)
_share_of_rows = partial(
    _metric, compute=_accuracy, denominator=lambda c: c.total, is_proportion=True, counts_right_rows=True
)


def _of_positive_class(rate: ClassRate) -> Metric[Confusion]:
    return _metric(
        name=rate.name,
        direction=rate.direction,
        inputs=("predicted", "positive"),
        formula=rate.formula,
        compute=lambda c: rate.by_class(c)[..., _positive(c)],
        why_undefined=lambda c: rate.why_undefined(c.classes.labels[_positive(c)]),
        is_offered=lambda predictions: predictions.classes.positive is not None,
        is_of_positive_class=True,
        denominator=lambda c: rate.denominator(c)[..., _positive(c)],
        is_proportion=rate.is_proportion,
    )


def _average(name: str, rate: ClassRate, by_support: bool) -> Metric[Confusion]:
    def shares(c: Confusion) -> Floats:
        return c.support if by_support else np.ones_like(c.support)

    def compute(c: Confusion) -> Floats:
        values = rate.by_class(c)
        counted = np.where(np.isnan(values), 0, shares(c))
        return ratio(np.nansum(values * counted, axis=-1), counted.sum(axis=-1))

    def left_out(c: Confusion) -> list[str]:
        return [c.classes.labels[i] for i in np.flatnonzero(np.isnan(rate.by_class(c)) & (shares(c) > 0))]

    weighting = ", weighted by their support" if by_support else ""
    return _metric(
        name=name,
        formula=f"the mean of {rate.name} over the classes that have one{weighting}",
        compute=compute,
        why_undefined=lambda _: f"No class that occurs has a {rate.name}.",
        left_out=left_out,
    )


def _averages(rate: ClassRate) -> list[Metric[Confusion]]:
    micro = f"{rate.formula} on the counts summed over classes, which equals accuracy"
    weighted = _average(f"{rate.name}_weighted", rate, by_support=True)
    return [
        _average(f"{rate.name}_macro", rate, by_support=False),
        _share_of_rows(name=f"{rate.name}_micro", formula=micro),
        _share_of_rows(name=weighted.name, formula=weighted.formula) if rate is RECALL else weighted,
    ]


def _why_no_kappa(_: Confusion) -> str:
    return "The truth and the predictions are all of one class, so chance alone agrees on every row."


def _why_no_mcc(c: Confusion) -> str:
    side = "The actual labels" if np.count_nonzero(c.support) < 2 else "The predictions"
    return f"{side} are all of one class, so nothing varies to correlate with."


METRICS = (
    _share_of_rows(name="accuracy", formula="correct / all"),
    _share_of_rows(
        name="misclassification_rate",
        direction="minimize",
        formula="wrong / all",
        compute=lambda c: ratio(c.fn.sum(axis=-1), c.total),
    ),
    _average("balanced_accuracy", RECALL, by_support=False),
    _metric(
        name="kappa",
        bounds=SIGNED_UNIT,
        formula="(accuracy - chance_agreement) / (1 - chance_agreement)",
        compute=_kappa,
        why_undefined=_why_no_kappa,
    ),
    _metric(
        name="chance_agreement",
        direction=None,
        formula="the sum over classes of actual share × predicted share",
        compute=lambda c: ratio((c.support * (c.tp + c.fp)).sum(axis=-1), c.total**2),
    ),
    _metric(
        name="mcc",
        bounds=SIGNED_UNIT,
        formula="the correlation of the actual and the predicted class indicators",
        compute=_mcc,
        why_undefined=_why_no_mcc,
    ),
    *(_of_positive_class(rate) for rate in CLASS_RATES),
    *(metric for rate in (PRECISION, RECALL, F1) for metric in _averages(rate)),
    *(
        _metric(
            name=name,
            bounds=SIGNED_UNIT,
            inputs=("predicted", "ordinal"),
            formula=f"1 - observed / chance disagreement, where classes i and j disagree by {distance}",
            compute=partial(_weighted_kappa, power=power),
            why_undefined=_why_no_kappa,
            is_offered=lambda predictions: predictions.classes.ordinal,
        )
        for name, power, distance in (("kappa_linear", 1, "|i - j|"), ("kappa_quadratic", 2, "(i - j)²"))
    ),
)

"""Metrics of a risk model: whether its probabilities can be taken at their word, and what acting on them gains.

The slope and the intercept are fitted once. A replicate takes one Newton step from that fit, and a row's
pseudo-value is its own part in that step, so neither intervals nor tests iterate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import special

from foldwise.core.arrays import ROUNDING, Flags, Floats, ratio, weighted_mean, weighted_sum
from foldwise.core.metrics.confusion import NO_POSITIVE
from foldwise.core.metrics.losses import Loss, sum_ratio, summarise_loss
from foldwise.core.metrics.metric import (
    NON_NEGATIVE,
    UNBOUNDED,
    Family,
    Metric,
    Recipe,
    Summariser,
    Tally,
    UndefinedError,
)
from foldwise.core.metrics.probability import probabilities_of
from foldwise.core.metrics.row_losses import Outcomes, RowLosses
from foldwise.core.predictions import ClassPredictions
from foldwise.core.roots import find_root
from foldwise.wording import count

MOST_STEPS = 100
# Every finite logit of a double lies within this.
FARTHEST_LOGIT = 800.0
# A row that alone holds the fit has a leverage of 1, and would have an infinite pseudo-value.
MOST_LEVERAGE = 0.9
_ONE_CLASS = "The rows are all of one class, so there is nothing to fit the probabilities to."


def risks_and_events(p: ClassPredictions) -> tuple[Floats, Flags]:
    """Each row's probability of the positive class, and whether it is of that class."""
    probabilities = probabilities_of(p)
    if p.classes.positive is None:
        raise UndefinedError(NO_POSITIVE)
    return np.ascontiguousarray(probabilities[:, p.classes.positive]), p.actual == p.classes.positive


@dataclass(frozen=True, eq=False)
class Recalibration:
    """One coefficient of a logistic regression on the logits, or NaN and the reason.

    `offsets` are the rows' values of its regressor, less their mean under the weights `fitted × (1 - fitted)`.
    """

    value: float
    undefined: str = ""
    fitted: Floats | None = None
    offsets: Floats | None = None


def _fit_intercept(p: ClassPredictions) -> Recalibration:
    risks, events = risks_and_events(p)
    share = weighted_mean(events.astype(np.float64), p.mass)
    if not np.ptp(events[p.mass > 0].view(np.uint8)):
        return Recalibration(math.nan, _ONE_CLASS)
    least, most = (weighted_mean(rows.astype(np.float64), p.mass) for rows in (risks == 1, risks > 0))
    if min(share - least, most - share) <= ROUNDING:
        reason = "So many probabilities are exactly 0 or 1 that no shift of the others gives the observed share."
        return Recalibration(math.nan, f"{reason} Use `observed_expected`.")
    logits = special.logit(risks)

    def excess(shift: float) -> float:
        return weighted_mean(special.expit(logits + shift), p.mass) - share

    near, far = (-1.0, 1.0), (-FARTHEST_LOGIT, FARTHEST_LOGIT)
    low, high = near if excess(-1) <= 0 <= excess(1) else far
    shift = find_root(excess, low, high, xtol=1e-14, disp=False)
    return Recalibration(shift, fitted=special.expit(logits + shift))


def _why_no_slope(risks: Floats, events: Flags) -> str:
    if events.all() or not events.any():
        return _ONE_CLASS
    if n_wrong := int(np.count_nonzero(risks == ~events)):
        return (
            f"The actual class has a probability of 0 in {count(n_wrong, 'row')}, which no slope can mend. Keep the "
            "probabilities off 0 and 1."
        )
    if np.ptp(risks) <= 8 * np.spacing(risks.max()):
        return "Every row has the same probability, so there is no slope to fit."
    of_events, of_others = risks[events], risks[~events]
    if of_events.min() >= of_others.max() or of_events.max() <= of_others.min():
        return "A threshold separates the classes, so the slope is infinite. Score more rows."
    return ""


def _fit_slope(p: ClassPredictions) -> Recalibration:
    """A row that is rightly given 0 or 1 is fitted exactly by any slope above 0, and so tells nothing."""
    risks, events = risks_and_events(p)
    if reason := _why_no_slope(risks[p.mass > 0], events[p.mass > 0]):
        return Recalibration(math.nan, reason)
    is_open = (risks > 0) & (risks < 1)
    logits, mass = special.logit(np.where(is_open, risks, 0.5)), p.mass * is_open / p.mass.max()
    if not is_open[p.mass > 0].all() and (reason := _why_no_slope(risks[mass > 0], events[mass > 0])):
        return Recalibration(math.nan, reason)
    slope, fitted = _climb(logits, events, mass)
    if not math.isfinite(slope) or (slope <= 0 and not is_open[p.mass > 0].all()):
        return Recalibration(math.nan, "No finite slope fits these probabilities. Keep them away from 0 and 1.")
    fitted = np.where(is_open, fitted, events)
    return Recalibration(slope, "", fitted, logits - weighted_mean(logits, p.mass * fitted * (1 - fitted)))


def _climb(logits: Floats, events: Flags, mass: Floats) -> tuple[float, Floats]:
    """Newton's method, from the better of the probabilities as they are and a constant. A bad step is halved."""
    signs = np.where(events, 1.0, -1.0)

    def likelihood(odds: Floats) -> float:
        return float(weighted_sum(special.log_expit(signs * odds), mass))

    constant = np.full(len(logits), special.logit(weighted_mean(events.astype(np.float64), mass)))
    height, slope, odds = max((likelihood(logits), 1.0, logits), (likelihood(constant), 0.0, constant))
    for _ in range(MOST_STEPS):
        fitted = special.expit(odds)
        curvature, residuals = mass * fitted * (1 - fitted), mass * (events - fitted)
        offsets = logits - weighted_sum(logits, curvature) / curvature.sum()
        turn = weighted_sum(offsets, residuals) / weighted_sum(np.square(offsets), curvature)
        step = residuals.sum() / curvature.sum() + turn * offsets
        if not (size := np.abs(step).max()) > 1e-7:
            return slope + float(turn), special.expit(odds + step)
        # So short a step cannot overshoot, and its gain may be lost in rounding.
        while size > 0.1 and not (reached := likelihood(odds + step)) >= height and math.isfinite(size):
            step, turn, size = step / 2, turn / 2, size / 2
        height, slope, odds = reached if size > 0.1 else height, slope + float(turn), odds + step
    return math.nan, fitted


@dataclass(frozen=True, eq=False)
class Stepped:
    value: Floats
    undefined: str


class _Coefficient:
    """The value, the interval and each pair all want the same fit, so it lasts as long as its predictions do."""

    def __init__(self, fit: Callable[[ClassPredictions], Recalibration]) -> None:
        self._fit = fit
        self._fits: WeakKeyDictionary[ClassPredictions, Recalibration] = WeakKeyDictionary()

    @np.errstate(all="ignore")
    def of(self, p: ClassPredictions) -> Recalibration:
        if p not in self._fits:
            self._fits[p] = self._fit(p)
        return self._fits[p]

    def as_weighted(self, p: ClassPredictions) -> Stepped:
        fit = self.of(p)
        return Stepped(np.asarray(fit.value), fit.undefined)

    def recipe(self, p: ClassPredictions) -> Recipe[Stepped]:
        fit = self.of(p)
        if fit.fitted is None:
            return Recipe([Tally()], lambda weight: Stepped(weight[..., 0] * np.nan, fit.undefined))
        residuals, curvature = risks_and_events(p)[1] - fit.fitted, fit.fitted * (1 - fit.fitted)

        def shift(score: Floats, weight: Floats) -> Stepped:
            return Stepped(fit.value + ratio(score, weight)[..., 0], "")

        def turn(score: Floats, weight: Floats, leaning: Floats, first: Floats, second: Floats) -> Stepped:
            return shift(leaning - score * first / weight, second - first**2 / weight)

        if (x := fit.offsets) is None:
            return Recipe([Tally(residuals), Tally(curvature)], shift)
        return Recipe([*map(Tally, (residuals, curvature, residuals * x, curvature * x, curvature * x**2))], turn)

    def by_row(self, p: ClassPredictions) -> RowLosses:
        """The influence function, with each residual as if its row had been left out of the fit (HC3)."""
        fit = self.of(p)
        if fit.fitted is None:
            return RowLosses(np.full(len(p), np.nan), least=None)
        curvature = fit.fitted * (1 - fit.fitted)
        pulls = leverages = np.full(len(p), 1 / weighted_mean(curvature, p.mass))
        if fit.offsets is not None:
            pulls = fit.offsets / weighted_mean(curvature * fit.offsets**2, p.mass)
            leverages = leverages + pulls * fit.offsets
        # The jackknife itself allows for a row's share of the weight.
        beyond = (leverages * curvature - 1) * (p.weights * p.overlap / p.mass.sum())
        influences = pulls * (risks_and_events(p)[1] - fit.fitted) / (1 - np.clip(beyond, 0, MOST_LEVERAGE))
        return RowLosses(fit.value + influences - weighted_mean(influences, p.mass), least=None)


def _observed_expected(p: ClassPredictions) -> Recipe[Any]:
    risks, events = risks_and_events(p)
    return sum_ratio(events.astype(np.float64), risks)


def _own_observed_expected(p: ClassPredictions) -> Loss:
    expected = weighted_sum(risks_and_events(p)[0], p.mass)
    return Loss(p.support[p.classes.positive], expected)


def _observed_expected_by_row(p: ClassPredictions) -> RowLosses:
    """The ratio's pseudo-values, so that a row whose probability is small still counts as a whole row."""
    risks, events = risks_and_events(p)
    expected = weighted_sum(risks, p.mass) / p.support.sum()
    value = p.support[p.classes.positive] / p.support.sum() / expected
    values = risks * -value
    values += events
    values /= expected
    values += value
    # A sample may lack surprises: a negative row at the highest probability, or a positive one at the lowest.
    surprises = np.array([-value * risks.max(), 0, 1 - value * risks.min()]) / expected
    return RowLosses(values, outcomes=Outcomes(value + surprises, 1 + events.view(np.int8) - (risks >= 0.5)))


def harm_at(threshold: Any) -> Any:
    """What a false positive costs, in true positives, to somebody who would act from this probability."""
    return threshold / (1 - threshold)


def _benefits(p: ClassPredictions, threshold: float) -> RowLosses:
    risks, events = risks_and_events(p)
    kinds, gains = (risks >= threshold) * (2 - events.astype(np.int8)), np.array([0, 1, -harm_at(threshold)])
    return RowLosses(gains[kinds], outcomes=Outcomes(gains, kinds), least=None)


def _benefit_of_constant(p: ClassPredictions, given: list[float], shares: list[float], threshold: float) -> float:
    if (positive := p.classes.positive) is None:
        return math.nan
    return shares[positive] - (1 - shares[positive]) * harm_at(threshold) if given[positive] >= threshold else 0.0


_metric = partial(
    Metric,
    task="classification",
    direction=None,
    inputs=("probabilities", "positive"),
    is_of_positive_class=True,
    is_offered=lambda _: False,
    # The classes' shares are calibrated by construction, so a constant sets no bar.
    of_constant=lambda *_: math.nan,
)


def _coefficient(coefficient: _Coefficient, **declared: Any) -> Metric[Any]:
    return _metric(
        bounds=UNBOUNDED,
        summariser=Summariser(coefficient.recipe, coefficient.as_weighted),
        compute=lambda stepped: stepped.value,
        why_undefined=lambda stepped: stepped.undefined,
        by_row=coefficient.by_row,
        **declared,
    )


def _net_benefit(name: str, threshold: float) -> Metric[Any]:
    def gains(p: ClassPredictions) -> Floats:
        return _benefits(p, threshold).values

    return _metric(
        name=name,
        direction="maximize",
        bounds=(-harm_at(threshold), 1.0),
        formula="(tp - fp × t / (1 - t)) / all, where a row is positive when its probability is t or more",
        summariser=summarise_loss(gains),
        compute=lambda loss: loss.mean,
        by_row=partial(_benefits, threshold=threshold),
        of_constant=partial(_benefit_of_constant, threshold=threshold),
    )


METRICS = (
    _coefficient(
        _Coefficient(_fit_slope),
        name="calibration_slope",
        ideal=1.0,
        formula="b in the logistic regression logit P(positive) = a + b logit(p)",
    ),
    _coefficient(
        _Coefficient(_fit_intercept),
        name="calibration_intercept",
        ideal=0.0,
        formula="a in the logistic regression logit P(positive) = a + logit(p)",
    ),
    _metric(
        name="observed_expected",
        ideal=1.0,
        bounds=NON_NEGATIVE,
        formula="the positive rows / the sum of the positive class's probabilities",
        summariser=Summariser(_observed_expected, _own_observed_expected),
        compute=lambda loss: loss.mean,
        why_undefined=lambda _: "Every probability of the positive class is 0, so none was expected.",
        by_row=_observed_expected_by_row,
    ),
    Family(
        prefix="net_benefit@",
        make=_net_benefit,
        accepts=lambda threshold: 0 < threshold < 1,
        parameter="the probability from which one acts, between 0 and 1",
        example=0.2,
    ),
)

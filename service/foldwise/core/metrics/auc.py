"""Areas under the ROC curve, for any number of classes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise.core.arrays import Floats, as_ints, by_lane, ratio, sum_of_others
from foldwise.core.metrics.metric import UNIT, Metric, Recipe, Summariser, Tally, UndefinedError
from foldwise.core.metrics.ranking import NO_SCORES, Ranking, summarise_ranking
from foldwise.core.metrics.ranking_kernels import count_wins
from foldwise.core.predictions import ClassPredictions


@dataclass(frozen=True, eq=False)
class Duels:
    """`wins[..., i, j]`: the weight of the pairs of a row of class i and one of class j that
    class i's score puts in the right order. A tie is half a win."""

    labels: tuple[str, ...]
    wins: Floats
    support: Floats


def _recipe(predictions: ClassPredictions) -> Recipe[Duels]:
    if predictions.probabilities is None or predictions.no_ranking:
        raise UndefinedError(predictions.no_ranking or NO_SCORES)
    probabilities, actual = np.ascontiguousarray(predictions.probabilities), as_ints(predictions.actual)
    orders, k = as_ints((-probabilities.T).argsort(axis=1)), predictions.n_classes

    def build(mass: Floats) -> Duels:
        lanes = by_lane(mass)
        counted = np.zeros((k, k, lanes.shape[1]))
        count_wins(orders, probabilities, actual, lanes, counted)
        wins = counted.transpose(2, 0, 1).reshape(*mass.shape[:-1], k, k)
        return Duels(predictions.classes.labels, wins * (1 - np.eye(k)), wins.diagonal(axis1=-2, axis2=-1))

    # Each class orders the rows in its own way, so nothing less than each row's weight will do.
    return Recipe([Tally(bins=np.arange(len(actual)), size=len(actual))], build, summary_size=k * k)


# Of two classes, one score orders both, and every kind of area is the same.
summarise_duels = Summariser[Duels | Ranking](
    _recipe, stand_in=lambda p: summarise_ranking if p.n_classes == 2 else None
)  # type: ignore[arg-type]


def _hand_till(d: Duels | Ranking) -> Floats:
    if isinstance(d, Ranking):
        return d.area
    pairs = d.support[..., :, None] * d.support[..., None, :] * (1 - np.eye(len(d.labels)))
    return ratio(np.where(pairs > 0, d.wins / pairs, 0).sum(axis=(-2, -1)), (pairs > 0).sum(axis=(-2, -1)))


def _one_against_rest(d: Duels | Ranking, by_support: bool) -> Floats:
    if isinstance(d, Ranking):
        return d.area
    pairs = d.support * sum_of_others(d.support)
    shares = np.where(pairs > 0, d.support if by_support else 1, 0)
    return ratio(np.where(pairs > 0, d.wins.sum(axis=-1) / pairs * shares, 0).sum(axis=-1), shares.sum(axis=-1))


def _absent_classes(d: Duels | Ranking) -> list[str]:
    return [] if isinstance(d, Ranking) else [d.labels[index] for index in np.flatnonzero(d.support == 0)]


def _has_many_ranked_classes(predictions: ClassPredictions) -> bool:
    return predictions.is_ranked and predictions.n_classes > 2


_metric = partial(
    Metric[Duels | Ranking],
    task="classification",
    direction="maximize",
    bounds=UNIT,
    inputs=("scores",),
    summariser=summarise_duels,
    of_constant=lambda _, __, shares: 0.5 if sum(map(bool, shares)) > 1 else np.nan,
    why_undefined=lambda _: "The rows are all of one class, so there is nothing to rank.",
)

METRICS = (
    _metric(
        name="roc_auc",
        formula="the chance that a positive row outscores a negative one, a tie counting half; "
        "beyond two classes, its mean over all ordered pairs of classes (Hand and Till)",
        compute=_hand_till,
        area_average="pairs",
        is_offered=lambda predictions: predictions.is_ranked,
        left_out=_absent_classes,
    ),
    _metric(
        name="roc_auc_ovr_macro",
        formula="the mean over classes of the AUC of each against the rest",
        compute=partial(_one_against_rest, by_support=False),
        area_average="classes",
        is_offered=_has_many_ranked_classes,
        left_out=_absent_classes,
    ),
    _metric(
        name="roc_auc_ovr_weighted",
        formula="the mean over classes of the AUC of each against the rest, weighted by their support",
        compute=partial(_one_against_rest, by_support=True),
        area_average="support",
        is_offered=_has_many_ranked_classes,
    ),
)

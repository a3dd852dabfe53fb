"""Areas under the ROC curve, for any number of classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, as_ints, by_lane
from foldwise.core.metrics import ranking_kernels as kernels
from foldwise.core.metrics.metric import UNIT, Metric, Recipe, Summariser, Tally, UndefinedError
from foldwise.core.metrics.ranking import NO_SCORES, Ranking, summarise_ranking
from foldwise.core.predictions import ClassPredictions
from foldwise.core.sorting import order_of


@dataclass(frozen=True, eq=False)
class Duels:
    """Each class against the others: the areas under each way of averaging, and the classes' weights."""

    labels: tuple[str, ...]
    areas: Floats
    support: Floats


def _recipe(predictions: ClassPredictions) -> Recipe[Duels]:
    if predictions.probabilities is None or predictions.no_ranking:
        raise UndefinedError(predictions.no_ranking or NO_SCORES)
    probabilities, actual = np.ascontiguousarray(predictions.probabilities), as_ints(predictions.actual)
    orders, k = np.array([order_of(-own) for own in probabilities.T]), predictions.n_classes

    def build(mass: Floats) -> Duels:
        lanes = by_lane(mass)
        wins, areas = np.zeros((k, k, lanes.shape[1])), np.empty((3, lanes.shape[1]))
        kernels.count_wins(orders, probabilities, actual, lanes, wins)
        kernels.average_areas(wins, areas)
        shape = mass.shape[:-1]
        return Duels(predictions.classes.labels, areas.reshape(3, *shape), wins.diagonal().reshape(*shape, k))

    # Each class orders the rows in its own way, so nothing less than each row's weight will do.
    return Recipe([Tally(bins=np.arange(len(actual)), size=len(actual))], build, summary_size=k * k)


# Of two classes, one score orders both, and every kind of area is the same.
summarise_duels: Summariser[Any] = Summariser(
    _recipe, stand_in=lambda p: summarise_ranking if p.n_classes == 2 else None
)


def _area(average: int) -> Callable[[Duels | Ranking], Floats]:
    return lambda d: d.area if isinstance(d, Ranking) else d.areas[average]


def _absent_classes(d: Duels | Ranking) -> list[str]:
    return (
        []
        if isinstance(d, Ranking)
        else [label for label, own in zip(d.labels, d.support.tolist(), strict=True) if not own]
    )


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
        compute=_area(kernels.BY_PAIR),
        area_average="pairs",
        is_offered=lambda predictions: predictions.is_ranked,
        left_out=_absent_classes,
    ),
    _metric(
        name="roc_auc_ovr_macro",
        formula="the mean over classes of the AUC of each against the rest",
        compute=_area(kernels.BY_CLASS),
        area_average="classes",
        is_offered=_has_many_ranked_classes,
        left_out=_absent_classes,
    ),
    _metric(
        name="roc_auc_ovr_weighted",
        formula="the mean over classes of the AUC of each against the rest, weighted by their support",
        compute=_area(kernels.BY_SUPPORT),
        area_average="support",
        is_offered=_has_many_ranked_classes,
    ),
)

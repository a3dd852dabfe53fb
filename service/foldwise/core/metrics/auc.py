"""Areas under the ROC curve, for any number of classes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise.core.arrays import Floats, Ints, bin_sums, ratio, sum_of_others
from foldwise.core.metrics import kernels
from foldwise.core.metrics.metric import UNIT, Metric, Recipe, Tally, UndefinedError
from foldwise.core.metrics.ranking import NO_SCORES, summarise_ranking
from foldwise.core.predictions import ClassPredictions


@dataclass(frozen=True, eq=False)
class Duels:
    """`wins[..., i, j]`: the weight of the pairs of a row of class i and one of class j that
    class i's score puts in the right order. A tie is half a win."""

    labels: tuple[str, ...]
    wins: Floats
    support: Floats


def weight_above(steps: Floats) -> Floats:
    """At each step down the scores, the weight of the earlier steps and half its own."""
    return np.cumsum(steps, axis=-1) - steps / 2


def summarise_duels(predictions: ClassPredictions) -> Recipe[Duels]:
    if not predictions.is_ranked or predictions.no_ranking:
        raise UndefinedError(predictions.no_ranking or NO_SCORES)
    if predictions.n_classes == 2:
        return _two_class_duels(predictions)
    labels, actual, k = predictions.classes.labels, predictions.actual, predictions.n_classes
    places = [predictions.ranks(label).places for label in range(k)]

    def wins_of(label: int, own_places: Ints, mass: Floats) -> Floats:
        own = actual == label
        steps = bin_sums(own_places[own], mass[..., own], int(own_places.max()) + 1)
        return bin_sums(actual, weight_above(steps)[..., own_places] * mass, k)

    def build(mass: Floats) -> Duels:
        wins = np.stack([wins_of(label, places[label], mass) for label in range(k)], axis=-2)
        return Duels(labels, wins * (1 - np.eye(k)), bin_sums(actual, mass, k))

    # Each class orders the rows in its own way, so nothing less than each row's weight will do.
    return Recipe([Tally(bins=np.arange(len(actual)), size=len(actual))], build, summary_size=k * k)


def _two_class_duels(predictions: ClassPredictions) -> Recipe[Duels]:
    """One score orders both classes, so one pass does."""
    ranked = summarise_ranking(predictions)
    rank, labels = ranked.build, predictions.classes.labels
    order = [1, 0] if predictions.classes.positive == 1 else [0, 1]

    def build(sums: Floats) -> Duels:
        swept = rank(sums).swept
        wins, support = swept[kernels.WINS], np.stack([swept[kernels.POSITIVES], swept[kernels.NEGATIVES]], axis=-1)
        return Duels(labels, np.expand_dims(wins, (-2, -1)) * (1 - np.eye(2)), support[..., order])

    return Recipe(ranked.tallies, build)


def _hand_till(d: Duels) -> Floats:
    pairs = d.support[..., :, None] * d.support[..., None, :] * (1 - np.eye(len(d.labels)))
    return ratio(np.nansum(ratio(d.wins, pairs), axis=(-2, -1)), np.count_nonzero(pairs, axis=(-2, -1)))


def _one_against_rest(d: Duels, by_support: bool) -> Floats:
    areas = ratio(d.wins.sum(axis=-1), d.support * sum_of_others(d.support))
    shares = np.where(np.isnan(areas), 0, d.support if by_support else 1)
    return ratio(np.nansum(areas * shares, axis=-1), shares.sum(axis=-1))


def _absent_classes(d: Duels) -> list[str]:
    return [d.labels[index] for index in np.flatnonzero(d.support == 0)]


def _has_many_ranked_classes(predictions: ClassPredictions) -> bool:
    return predictions.is_ranked and predictions.n_classes > 2


_metric = partial(
    Metric[Duels],
    task="classification",
    direction="maximize",
    bounds=UNIT,
    inputs=("scores",),
    summariser=summarise_duels,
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

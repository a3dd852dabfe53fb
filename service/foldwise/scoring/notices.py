"""What a reader of a report should be told beside its numbers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from foldwise.core.metrics.probability import SMALLEST_PROBABILITY, probability_of_truth
from foldwise.core.metrics.scorer import Score
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.errors import Notice
from foldwise.schemas.base import Warning
from foldwise.wording import count, quote_all

# The metric by which a model is held against its baseline, whether higher is better, and what the baseline does.
_YARDSTICKS = {"accuracy": (1, "the commonest class"), "mse": (-1, "the mean")}


def as_warnings(notices: Iterable[Notice | Warning]) -> list[Warning]:
    distinct = dict.fromkeys((notice.code, notice.message) for notice in notices)
    return [Warning(code=code, message=message) for code, message in distinct]


def warn_of_undefined(scores: Mapping[str, Score]) -> list[Notice]:
    by_reason, by_left_out = defaultdict(list), defaultdict(list)
    for name, score in scores.items():
        if score.undefined:
            by_reason[score.undefined].append(name)
        elif score.left_out:
            by_left_out[quote_all(score.left_out)].append(name)
    messages = [f"No value for {', '.join(names)}. {reason}" for reason, names in by_reason.items()]
    messages += [
        f"Left out of {', '.join(names)}, for want of a value of their own: the classes {labels}."
        for labels, names in by_left_out.items()
    ]
    return [Notice("undefined_metric", message) for message in messages]


def warn_of_baseline(values: Mapping[str, float | None], baseline: Mapping[str, float | None]) -> list[Notice]:
    notices = []
    for name, (sign, constant) in _YARDSTICKS.items():
        value, bar = values.get(name), baseline.get(name)
        if value is not None and bar is not None and sign * (value - bar) <= 1e-12 * abs(bar):
            message = (
                f"The {name} is {value:.4g}, and always predicting {constant} gives {bar:.4g}. Do not rely on "
                "these predictions unless another metric, one that fits your purpose, beats its baseline."
            )
            notices.append(Notice("not_better_than_baseline", message))
    return notices


def warn_of_probabilities(predictions: Predictions, scores: Mapping[str, Score]) -> list[Notice]:
    if not isinstance(predictions, ClassPredictions) or predictions.probabilities is None:
        return []
    clipped = int(np.count_nonzero(probability_of_truth(predictions) < SMALLEST_PROBABILITY))
    if not clipped or "log_loss" not in scores:
        return []
    message = (
        f"The actual class was given a probability of zero in {count(clipped, 'row')}. `log_loss` counts each as "
        "2⁻⁵², which adds 36 a row and may swamp it. Go by `brier`, or keep the probabilities off zero."
    )
    return [Notice("probabilities_clipped", message)]

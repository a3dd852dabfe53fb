"""What a careful statistician would do, written apart from the service's own code.

A mean gets Student's t, or the jackknife (CR3) under groups or weights. Anything else gets the percentile bootstrap.
A table has `y`, each candidate's predictions under its name, and perhaps `weight`, `unit` and `miss_cost`.
"""

import numpy as np
from scipy import stats

RESAMPLES = 500
MAX_FPR = 0.01


def decisions(own):
    return own.argmax(axis=1) if own.ndim == 2 else (own > 0.5) * 1


def _of_truth(y, own):
    return own[np.arange(len(y)), y] if own.ndim == 2 else np.where(y == 1, own, 1 - own)


LOSSES = {
    "mae": lambda t, own: np.abs(t["y"] - own),
    "mse": lambda t, own: np.square(t["y"] - own),
    "mape": lambda t, own: np.abs(1 - own / t["y"]),
    "mean_signed_difference": lambda t, own: t["y"] - own,
    "accuracy": lambda t, own: (decisions(own) == t["y"]) * 1.0,
    "error_rate": lambda t, own: (decisions(own) != t["y"]) * 1.0,
    "log_loss": lambda t, own: -np.log(np.maximum(_of_truth(t["y"], own), 2.0**-52)),
    "brier": lambda t, own: (
        np.square(own - t["y"]) if own.ndim == 1 else np.square(own - np.eye(own.shape[1])[t["y"]]).sum(axis=1)
    ),
    "mean_cost": lambda t, own: (decisions(own) > t["y"]) + (decisions(own) < t["y"]) * t["miss_cost"],
}


def _of_numbers(name, y, own, w):
    errors, total = np.abs(y - own), w.sum(axis=1)
    if name == "median_absolute_error":
        order = errors.argsort()
        return errors[order][(w[:, order].cumsum(axis=1) < total[:, None] / 2).sum(axis=1)]
    if name == "r2":
        return 1 - (w @ errors**2) / (w @ y**2 - (w @ y) ** 2 / total)
    return np.sqrt(w @ errors**2 / total) if name == "rmse" else (w @ errors) / (w @ np.abs(y))


def _of_decisions(name, y, own, w):
    classes, decided = np.arange(own.shape[1] if own.ndim == 2 else 2), decisions(own)
    actual, predicted = w @ (y[:, None] == classes), w @ (decided[:, None] == classes)
    hits, total = w @ ((y[:, None] == classes) & (y == decided)[:, None]), w.sum(axis=1)
    f1, excess = 2 * hits / (actual + predicted), hits.sum(axis=1) * total - (actual * predicted).sum(axis=1)
    spreads = (total**2 - np.square(each).sum(axis=1) for each in (actual, predicted))
    return {
        "precision": hits[:, 1] / predicted[:, 1],
        "recall": hits[:, 1] / actual[:, 1],
        "f1": f1[:, 1],
        "f1_macro": np.nanmean(f1, axis=1),
        "balanced_accuracy": np.nanmean(hits / actual, axis=1),
        "kappa": excess / (total**2 - (actual * predicted).sum(axis=1)),
        "mcc": excess / np.sqrt(np.prod(list(spreads), axis=0)),
    }[name]


def _of_ranks(name, y, own, w):
    if own.ndim == 2:
        return np.mean([_of_ranks("roc_auc", (y == c) * 1, own[:, c], w) for c in range(own.shape[1])], axis=0)
    order = np.argsort(-own)
    starts = np.flatnonzero(np.diff(own[order], prepend=np.inf))
    positives, negatives = (np.add.reduceat((w * (y == side))[:, order], starts, axis=1) for side in (1, 0))
    tp, fp = positives.cumsum(axis=1), negatives.cumsum(axis=1)
    tpr, fpr = tp / tp[:, -1:], fp / fp[:, -1:]
    if name == "average_precision":
        return np.nansum(positives * tp / (tp + fp), axis=1) / tp[:, -1]
    if name == "ks":
        return np.abs(tpr - fpr).max(axis=1)
    if name == "recall_at_fpr":
        return (tpr * (fpr <= MAX_FPR * (1 + 1e-12))).max(axis=1)
    return (negatives * (tp - positives / 2)).sum(axis=1) / (tp[:, -1] * fp[:, -1])


@np.errstate(all="ignore")
def values(name, table, candidate, w=None):
    """The metric under each row of weights."""
    y, own = table["y"], table[candidate]
    w = table.get("weight", np.ones(len(y)))[None] if w is None else w
    if name in LOSSES:
        return w @ LOSSES[name](table, own) / w.sum(axis=1)
    if name in ("rmse", "r2", "wape", "median_absolute_error"):
        return _of_numbers(name, y, own, w)
    is_ranking = name.startswith("roc_auc") or name in ("average_precision", "ks", "recall_at_fpr")
    return (_of_ranks if is_ranking else _of_decisions)(name, y, own, w)


def mean_interval(losses, weights=None, units=None):
    weights = np.ones(len(losses)) if weights is None else weights
    units = np.arange(len(losses)) if units is None else units
    tops, bottoms = np.bincount(units, losses * weights), np.bincount(units, weights)
    left_out, n = (tops.sum() - tops) / (bottoms.sum() - bottoms), len(tops)
    reach = stats.t.ppf(0.975, n - 1) * np.sqrt((n - 1) * left_out.var())
    return tops.sum() / bottoms.sum() + np.array([-reach, reach])


def intervals(names, table, random):
    """By metric, the 95% interval of `a` alone and that of a - b."""
    weights, units = table.get("weight", np.ones(len(table["y"]))), table.get("unit", np.arange(len(table["y"])))
    found, draws, n_units = {}, None, units.max() + 1
    for name in names:
        if name in LOSSES:
            a, b = (LOSSES[name](table, table[candidate]) for candidate in "ab")
            found[name] = mean_interval(a, weights, units), mean_interval(a - b, weights, units)
            continue
        if draws is None:
            draws = random.multinomial(n_units, np.full(n_units, 1 / n_units), RESAMPLES)[:, units] * weights
        a, b = (values(name, table, candidate, draws) for candidate in "ab")
        found[name] = tuple(np.nanpercentile(each, [2.5, 97.5]) for each in (a, a - b))
    return found

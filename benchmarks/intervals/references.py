"""What a careful statistician would do, written apart from the service's own code.

A mean gets Student's t, or the jackknife (CR3) under groups or weights. Anything else gets the percentile bootstrap.
A table has `y`, each candidate's predictions under its name, and perhaps `weight`, `unit` and `miss_cost`.
"""

import numpy as np
from scipy import sparse, stats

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


def _of_numbers(y, own, w):
    errors, total = np.abs(y - own), w.sum(axis=1)
    order = errors.argsort()
    return {
        "median_absolute_error": errors[order][(w[:, order].cumsum(axis=1) < total[:, None] / 2).sum(axis=1)],
        "r2": 1 - (w @ errors**2) / (w @ y**2 - (w @ y) ** 2 / total),
        "rmse": np.sqrt(w @ errors**2 / total),
        "wape": (w @ errors) / (w @ np.abs(y)),
    }


def _of_decisions(y, own, w):
    classes, decided = np.eye(own.shape[1] if own.ndim == 2 else 2), decisions(own)
    actual, predicted, hits = w @ classes[y], w @ classes[decided], w @ (classes[y] * classes[decided])
    total, by_chance = actual.sum(axis=1), (actual * predicted).sum(axis=1)
    f1, excess = 2 * hits / (actual + predicted), hits.sum(axis=1) * total - by_chance
    spreads = [total**2 - np.square(each).sum(axis=1) for each in (actual, predicted)]
    return {
        "precision": hits[:, 1] / predicted[:, 1],
        "recall": hits[:, 1] / actual[:, 1],
        "f1": f1[:, 1],
        "f1_macro": np.nanmean(f1, axis=1),
        "balanced_accuracy": np.nanmean(hits / actual, axis=1),
        "kappa": excess / (total**2 - by_chance),
        "mcc": excess / np.sqrt(spreads[0] * spreads[1]),
    }


def _of_ranks(y, own, w):
    if own.ndim == 2:
        areas = [_of_ranks((y == c) * 1, own[:, c], w)["roc_auc"] for c in range(own.shape[1])]
        return {"roc_auc_ovr_macro": np.mean(areas, axis=0)}
    # Each distinct score of a positive row is a step, and so is each run of other scores between two of them.
    cuts = np.unique(-own[y == 1])
    steps = np.searchsorted(cuts, -own, "left") + np.searchsorted(cuts, -own, "right")
    n_steps = 2 * len(cuts) + 1
    tally = sparse.csr_array((np.ones(len(y)), (steps + n_steps * (y == 0), np.arange(len(y)))), (2 * n_steps, len(y)))
    positives, negatives = np.split((tally @ w.T).T, 2, axis=1)
    tp, fp = positives.cumsum(axis=1), negatives.cumsum(axis=1)
    tpr, fpr = tp / tp[:, -1:], fp / fp[:, -1:]
    return {
        "average_precision": np.nansum(positives * tp / (tp + fp), axis=1) / tp[:, -1],
        "ks": np.abs(tpr - fpr).max(axis=1),
        "recall_at_fpr": (tpr * (fpr <= MAX_FPR * (1 + 1e-12))).max(axis=1),
        "roc_auc": (negatives * (tp - positives / 2)).sum(axis=1) / (tp[:, -1] * fp[:, -1]),
    }


@np.errstate(all="ignore")
def values(names, table, candidate, w=None):
    """Each metric under each row of weights."""
    y, own = table["y"], table[candidate]
    w = table.get("weight", np.ones(len(y)))[None] if w is None else w
    found = {name: w @ LOSSES[name](table, own) / w.sum(axis=1) for name in names if name in LOSSES}
    for family in (_of_numbers,) if y.dtype == float else (_of_decisions, _of_ranks):
        if not found.keys() >= {*names}:
            found |= family(y, own, w)
    return found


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
    found, n_units = {}, units.max() + 1
    for name in LOSSES.keys() & names:
        a, b = (LOSSES[name](table, table[candidate]) for candidate in "ab")
        found[name] = mean_interval(a, weights, units), mean_interval(a - b, weights, units)
    if others := [name for name in names if name not in LOSSES]:
        drawn = random.integers(n_units, size=(RESAMPLES, n_units)) + n_units * np.arange(RESAMPLES)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        a, b = (values(others, table, candidate, counts[:, units] * weights) for candidate in "ab")
        found |= {n: tuple(np.nanpercentile(own, [2.5, 97.5]) for own in (a[n], a[n] - b[n])) for n in others}
    return found

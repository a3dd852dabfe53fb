"""Tiny, tied, lopsided and extreme inputs get a whole report or a clear refusal, and nothing else."""

import json

import numpy as np
import pytest

from foldwise.errors import InvalidInputError
from tests.support.scoring import ends, score

NUMBERS = [0.0, 1.0, -1.0, 0.1, 0.5, 3.0, 1e-320, 1e-170, 1e150, -1e308, 1e308]
WEIGHTS = [0, 1, 1, 1, 0.1, 1e-200, 1e40]


def draw(random):
    def some(choices):
        return random.choice(random.choice(choices, random.integers(1, 5)), n).tolist()

    n, k = int(random.choice([1, 2, 3, 5, 12])), int(random.integers(5))
    body = {
        "weights": some(WEIGHTS) if random.random() < 0.5 else None,
        "intervals": {"resamples": 100, "method": str(random.choice(["auto", "bootstrap"]))},
        "curve_points": int(random.choice([2, 3, 200])),
    }
    if k == 0:
        return body | {"actual": some(NUMBERS), "predicted": some(NUMBERS)}
    labels = list(range(k))
    body |= {"actual": some(labels), "labels": labels, "ordinal": True, "max_fpr": float(random.choice([0, 0.5, 1]))}
    if random.random() < 0.4:
        body["costs"] = [{"actual": k - 1, "predicted": 0, "cost": float(random.choice([-1, 0, 9]))}]
    source = random.choice(["predicted", "scores", "probabilities"])
    if source == "probabilities":
        raw = random.integers(3, size=(n, k)) + np.eye(k)[some(labels)]
        return body | {source: {str(c): p for c, p in enumerate((raw / raw.sum(axis=1, keepdims=True)).T.tolist())}}
    return body | {str(source): some(labels if source == "predicted" else NUMBERS)}


@pytest.mark.parametrize("seed", range(8))
def test_a_report_has_no_holes(seed):
    random, n_scored = np.random.default_rng(seed), 0
    for _ in range(40):
        body = draw(random)
        try:
            report = score(**body)
        except InvalidInputError:
            continue
        n_scored += 1
        json.dumps(report, allow_nan=False)
        for name, estimate in report["metrics"].items():
            assert (estimate["value"] is None) == (estimate["undefined"] is not None), (name, body)
            if estimate["interval"]:
                assert ends(estimate)[0] <= estimate["value"] <= ends(estimate)[1], (name, body)
    assert n_scored > 20

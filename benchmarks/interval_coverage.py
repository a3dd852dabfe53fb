"""How often the 95% intervals hold the truth, and how often the tests cry wolf.

    .venv/bin/python -m benchmarks.interval_coverage [--samples 300] [--only TEXT] [--metrics NAME ...] [--by-metric]

Each sample has two candidates that are equally good by construction. The truth is scikit-learn's value on
two million rows of the same population. Prints the tables of docs/intervals.md.
"""

import argparse
import math
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.populations import SCENARIOS
from benchmarks.refit_coverage import TABLES, simulate_refits
from foldwise.core.inference.estimator import estimators_of
from foldwise.core.metrics.catalogue import CATALOGUE
from foldwise.core.predictions import ClassPredictions
from foldwise.scoring.bands import add_bands, band_statistics
from foldwise.scoring.curves import draw_class_curves

CONFIDENCE = 0.95
FAMILIES = {"hanley_mcneil": "delong", "delong+hanley_mcneil": "delong", "cluster_bootstrap": "bootstrap"}


def simulate(scenario, samples, names):
    """By (what, method, metric): whether each interval held the truth, or each test raised an alarm."""
    threadpool_limits(1)
    truth = {name: value for name, value in scenario.truth().items() if not names or name in names}
    metrics = [CATALOGUE[name] for name in truth if name in CATALOGUE]
    found = defaultdict(list)
    for seed in range(samples):
        candidates = scenario.draw(np.random.default_rng([seed, scenario.n_rows]))
        pair = estimators_of(candidates, confidence=CONFIDENCE, resamples=1000, seed=seed)
        for estimator in pair:
            defined = [metric for metric in metrics if estimator.scorer.score(metric).value is not None]
            estimator.resample([metric for metric in defined if estimator.needs_replicates(metric)])
        for metric in metrics:
            values = [estimator.scorer.score(metric).value for estimator in pair]
            if None in values:
                continue
            for estimator, value in zip(pair, values, strict=True):
                bounds = estimator.interval(metric, value)
                if bounds:
                    method = FAMILIES.get(bounds.method, bounds.method)
                    found["covers", method, metric.name].append(bounds.lower <= truth[metric.name] <= bounds.upper)
            tested = pair[0].compare(pair[1], metric, values[0] - values[1])
            if tested.bounds:
                test = tested.test.replace("cluster_", "")
                found["alarms", test, metric.name].append(tested.p_value < 1 - CONFIDENCE)
                found["covers", "difference", metric.name].append(tested.bounds.lower <= 0 <= tested.bounds.upper)
        if "roc" in truth:
            _check_bands(pair[0], truth, found)
    return {key: np.mean(hits) for key, hits in found.items() if len(hits) >= samples / 4}


def _check_bands(estimator, truth, found):
    predictions = estimator.scorer.predictions
    assert isinstance(predictions, ClassPredictions)
    curves, _ = draw_class_curves(predictions, estimator.scorer, 50)
    estimator.resample(band_statistics(curves, estimator))
    add_bands(curves, predictions, estimator)
    if curves.roc:
        fpr = np.array(curves.roc.fpr)
        for target in (0.1, 0.3):
            at = np.argmin(np.abs(fpr - target))
            height = np.interp(fpr[at], *truth["roc"])
            found["covers", "band", f"roc at {target}"].append(
                curves.roc.band.lower[at] <= height <= curves.roc.band.upper[at]
            )
    # The population's scores are calibrated, so a bin's true share is its mean forecast.
    bins = curves.calibration
    found["covers", "band", "calibration"] += [
        lower <= forecast <= upper
        for lower, forecast, upper in zip(bins.band.lower, bins.predicted, bins.band.upper, strict=True)
    ]


def print_table(results, what, columns, worst):
    print(f"| population | rows | design | {' | '.join(columns)} |\n{'|---' * (3 + len(columns))}|")
    for scenario, rates in results:
        cells = []
        for column in columns:
            own = [rate for (kind, method, _), rate in rates.items() if (kind, method) == (what, column)]
            cells.append(f"{100 * np.mean(own):.1f} ({100 * worst(own):.1f})" if own else "")
        rows = f"{scenario.n_rows:,}{' †' * scenario.is_small}"
        print(f"| {scenario.population} | {rows} | {scenario.design} | {' | '.join(cells)} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--only", default="", help="run the scenarios whose name has this text")
    parser.add_argument("--metrics", nargs="+", help="simulate these alone")
    parser.add_argument("--by-metric", action="store_true", help="also list each metric that falls short")
    arguments = parser.parse_args()
    scenarios = [scenario for scenario in SCENARIOS if arguments.only in str(scenario)]
    with ProcessPoolExecutor() as pool:
        rates = pool.map(partial(simulate, samples=arguments.samples, names=arguments.metrics), scenarios)
        results = list(zip(scenarios, rates, strict=True))
        refit = partial(simulate_refits, samples=arguments.samples)
        refits = {
            header: pool.map(refit, [s for s in own if arguments.only in str(s)]) for header, own in TABLES.items()
        }

    error = 100 * math.sqrt(0.95 * 0.05 / arguments.samples)
    print(f"Percent, as the mean over metrics (and the worst one). Simulation error of one: {error:.1f}.\n")
    print_table(results, "covers", ["wilson", "delong", "bootstrap", "band", "difference"], min)
    print_table(results, "alarms", ["mcnemar_exact", "delong", "paired_bootstrap"], max)
    for header, lines in refits.items():
        print(header, *lines, "", sep="\n")
    for scenario, rates in results if arguments.by_metric else ():
        short = [(k, r) for k, r in rates.items() if (r < 0.93 if k[0] == "covers" else r > 0.07)]
        if short:
            print(scenario, "; ".join(f"{' '.join(key)} {100 * rate:.1f}" for key, rate in short), sep=": ")


if __name__ == "__main__":
    main()

"""Numbers, estimates and warnings, as every command shows them."""

import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from foldwise.cli.flags import Flags
from foldwise.cli.terminal import say, table
from foldwise.schemas.base import Warning
from foldwise.schemas.pairs import Pair
from foldwise.schemas.reports import Estimate, Interval
from foldwise.schemas.runs import RunRequest

DIGITS = 4
MOST_ROWS = 30
_MAIN_METRICS = (
    *("accuracy", "balanced_accuracy", "kappa", "kappa_quadratic", "precision", "recall", "f1", "f1_macro"),
    *("roc_auc", "average_precision", "log_loss", "brier", "mean_cost", "r2", "rmse", "mae", "wape"),
)


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{DIGITS - 1}e}"
    places = max(0, DIGITS - 1 - math.floor(math.log10(abs(value))))
    # 0.99996 is not a perfect score.
    while abs(value) < 1 and round(abs(value), places) == 1 and places < 12:
        places += 1
    return f"{value:,.{places}f}"


def span(interval: Interval | None) -> str:
    return f"{number(interval.lower)} to {number(interval.upper)}" if interval else ""


def cells(estimate: Estimate) -> tuple[str, str]:
    return number(estimate.value), span(estimate.interval)


def interval_name(request: RunRequest) -> str:
    return f"{request.intervals.confidence * 100:g}% interval"


def settings(fields: Mapping[str, Any]) -> str:
    """As a flag would take them back."""
    return ",".join(f"{name}={spelled(value)}" for name, value in fields.items())


def spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def main_metrics(names: Collection[str], request: RunRequest, judged: Iterable[str] = ()) -> list[str]:
    main = names if request.metrics else (*judged, *_MAIN_METRICS)
    return [name for name in dict.fromkeys(main) if name in names]


def show_metrics(
    metrics: Mapping[str, Estimate],
    baseline: Mapping[str, float | None],
    request: RunRequest,
    *,
    train: Mapping[str, Estimate] | None = None,
    judged: Iterable[str] = (),
) -> None:
    asked = (*judged, *(request.metrics or ()))
    main = main_metrics(metrics, request, asked)
    shown = [name for name in main if name in asked or metrics[name].value is not None] or main
    rows = [
        (name, *cells(metrics[name]), number(baseline.get(name)), number(train[name].value) if train else None)
        for name in shown
    ]
    table(("metric", "value", interval_name(request), "baseline", "in training"), rows)
    show_reasons({name: metrics[name].undefined for name in shown})
    if len(shown) < len(metrics):
        say(f"The baseline is the best constant prediction. --json has {len(metrics) - len(shown)} more metrics.")


def show_reasons(reasons: Mapping[str, str | None]) -> None:
    """Why values are missing, each reason once."""
    for reason in dict.fromkeys(filter(None, reasons.values())):
        say(f"{', '.join(name for name, own in reasons.items() if own == reason)}: {reason}")


def show_pairs(
    pairs: Iterable[tuple[str | None, Pair]], request: RunRequest, margins: Mapping[str, float] | None = None
) -> None:
    """Each with its slice, if any."""
    spelt = {metric: f"{margin:.15g}" for metric, margin in (margins or {}).items()}
    rows = [
        (where, p.a, p.b, p.metric, *cells(p.difference), number(p.p_adjusted), p.verdict, spelt.get(p.metric), p.gate)
        for where, p in pairs
    ]
    table(("rows", "a", "b", "metric", "a - b", interval_name(request), "p (Holm)", "a is", "margin", "gate"), rows)


def show_some(header: Sequence[str], rows: Sequence[Sequence[object]], noun: str) -> None:
    table(header, rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        say(f"These are the first {MOST_ROWS} of {len(rows):,} {noun}. --json has the rest.")


def show_warnings(warnings: Iterable[Warning], flags: Flags, err: bool = False) -> None:
    for warning in warnings:
        say(f"{flags.reword(warning.message)} [{warning.code}]", label="warning", err=err)

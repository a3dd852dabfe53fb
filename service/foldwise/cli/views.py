"""A run, for reading in a terminal."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from foldwise.cli import training_views
from foldwise.cli.figures import cells, interval_name, main_metrics, number, show_metrics, show_pairs, show_warnings
from foldwise.cli.flags import Flags
from foldwise.cli.terminal import say, table
from foldwise.schemas.base import Warning
from foldwise.schemas.comparisons import ComparisonRequest, ComparisonResult
from foldwise.schemas.cross_validations import CrossValidationRun
from foldwise.schemas.evaluations import (
    Evaluated,
    EvaluationRequest,
    EvaluationResult,
    RequirementResult,
    Scored,
    Slice,
)
from foldwise.schemas.reports import Estimate, Report
from foldwise.schemas.runs import RunBase
from foldwise.wording import count

MOST_CLASSES = 10
_GATE_VERDICTS = ("pass", "fail", "inconclusive")


def show_run(run: RunBase, flags: Flags) -> None:
    result = getattr(run, "result", None)
    if result is None:
        say(f"The {run.kind} is {run.status}, at {run.progress.done:,} of {count(run.progress.total, 'task')}.")
    elif isinstance(run, CrossValidationRun):
        training_views.cross_validation(run.request, result, _has_small_folds(run.warnings))
    elif view := _VIEWS.get(run.kind):
        view(run.request, result)  # type: ignore[attr-defined]
    else:
        table(("metric", "value", "interval"), [(name, *cells(estimate)) for name, estimate in run.summary.items()])
    say()
    if run.error:
        say(f"{flags.reword(run.error.detail)} [{run.error.code}]", label="error")
    show_warnings(run.warnings, flags)
    if (verdict := getattr(result, "verdict", None)) in _GATE_VERDICTS:
        say((run.headline or "").replace("(slice_rule ", "(--slice-rule "), label=verdict.upper())
    if result is not None:
        say(f"For the report: foldwise report {run.id}")


def _has_small_folds(warnings: Sequence[Warning]) -> bool:
    return any(warning.code == "small_folds" for warning in warnings)


def _evaluation(request: EvaluationRequest, result: EvaluationResult) -> None:
    judged = [each.metric for each in result.requirements]
    is_pooled = not judged and _has_small_folds(result.report.warnings)
    over = "; over all folds together" if is_pooled else "; means over folds" if request.fold else ""
    say(f"Predictions of {request.target!r} on {_describe(result.report)}{over}.")
    show_metrics(result.report.metrics if is_pooled else result.metrics, result.report.baseline, request, judged=judged)
    if (matrix := result.report.confusion_matrix) and len(matrix.labels) <= MOST_CLASSES:
        counts = ([f"{cell:,.0f}" if cell.is_integer() else number(cell) for cell in row] for row in matrix.counts)
        rows = [(label, *row) for label, row in zip(matrix.labels, counts, strict=True)]
        table(("actual \\ predicted", *matrix.labels), rows)
    parts: list[tuple[str, Evaluated]] = [("all", result), *((_name(each), each) for each in result.slices)]
    if judged:
        _requirements(request, [(where, own.report.n_rows, own.metrics, own.requirements) for where, own in parts])
    elif result.slices:
        scores = [
            (name, where, f"{part.report.n_rows:,}", *cells(part.metrics[name]))
            for name in main_metrics(result.metrics, request)[: None if request.metrics else 1]
            for where, part in parts
        ]
        table(("metric", "rows", "n", "value", interval_name(request)), scores)


def _comparison(request: ComparisonRequest, result: ComparisonResult) -> None:
    first = result.candidates[0]
    say(f"{first.name!r} against the others, for {request.target!r} on {_describe(first.report)}.")
    rows = [
        (name, each.name, *cells(each.metrics[name]), number(each.report.baseline.get(name)))
        for name in dict.fromkeys([*(criterion.metric for criterion in request.criteria), *(request.metrics or ())])
        for each in result.candidates
        if name in each.metrics
    ]
    table(("metric", "candidate", "value", interval_name(request), "baseline"), rows)
    sliced = [(_name(each), pair) for each in result.slices for pair in each.pairs]
    margins = {criterion.metric: criterion.margin for criterion in request.criteria}
    show_pairs([*(("all" if sliced else None, pair) for pair in result.pairs), *sliced], request, margins)
    parts = [("all", first.report.n_rows, first.metrics, result.requirements)]
    _requirements(request, [*parts, *((_name(s), s.n_rows, s.metrics, s.requirements) for s in result.slices)])


def _requirements(
    request: Scored, parts: Sequence[tuple[str, int, Mapping[str, Estimate], Sequence[RequirementResult]]]
) -> None:
    verdicts = [
        (where, f"{n_rows:,}", _bounds(each), *cells(metrics[each.metric]), each.verdict)
        for where, n_rows, metrics, requirements in parts
        for each in requirements
    ]
    table(("rows", "n", "requirement", "value", interval_name(request), "verdict"), verdicts)


def _describe(report: Report) -> str:
    positive = "" if report.positive is None else f", with {report.positive!r} as the positive class"
    return count(report.n_rows, "row") + positive


def _name(part: Slice) -> str:
    return f"{part.column} is missing" if part.value is None else f"{part.column}={part.value}"


def _bounds(requirement: RequirementResult) -> str:
    bounds = {">=": requirement.at_least, "<=": requirement.at_most}
    return ", ".join(f"{requirement.metric}{sign}{bound:.15g}" for sign, bound in bounds.items() if bound is not None)


_VIEWS: dict[str, Callable[[Any, Any], None]] = {
    "evaluation": _evaluation,
    "comparison": _comparison,
    "fit": training_views.fit,
    "bootstrap": training_views.bootstrap,
    "tuning": training_views.tuning,
    "selection": training_views.selection,
    "diagnosis": training_views.diagnosis,
}

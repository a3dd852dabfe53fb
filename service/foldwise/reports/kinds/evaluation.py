"""An evaluation's findings."""

from dataclasses import replace
from functools import partial

from foldwise.reports.context import Context
from foldwise.reports.document import Cell, Findings, Plot, Section, Table
from foldwise.reports.names import badge, metric_name, metric_title
from foldwise.reports.numbers import estimate_beside, exact, number
from foldwise.reports.pairs import COLOURS, cut_note
from foldwise.reports.plots import rows
from foldwise.reports.predictions import prediction_sections
from foldwise.reports.scores import Scores, axis_title, baseline_beside, estimate_cell
from foldwise.reports.slices import slice_name, slice_remarks
from foldwise.schemas.evaluations import EvaluationRequest, EvaluationResult, RequirementResult
from foldwise.wording import count

_OUTCOMES = {
    "pass": "The requirements are met",
    "fail": "The requirements are not met",
    "inconclusive": "The data cannot show whether the requirements are met",
}
_STANDINGS = {
    "pass": "The whole interval meets that.",
    "fail": "The whole interval misses that.",
    "inconclusive": "No interval lies wholly on one side of that; more rows may settle it.",
}


def find(request: EvaluationRequest, result: EvaluationResult, _: Context) -> Findings:
    # The requirement that decides comes first.
    required = sorted(result.requirements, key=lambda own: own.verdict != result.verdict)
    scores = Scores(
        request,
        result.metrics,
        baseline_beside(request, result.report),
        [own.metric for own in required],
        _bounds(result),
    )
    where = f"{count(result.report.n_rows, 'row')}{', as a mean over folds' if request.fold else ''}"
    findings = Findings(
        answer=f"On {where}, {scores.clause()}.",
        remarks=scores.remarks(),
        tiles=scores.tiles(),
        sections=[
            Section("Requirements", tables=[_requirements(result, scores.interval)]),
            _slices(result, scores),
            Section("Scores", tables=scores.tables("Means over the folds." if request.fold else "")),
            *prediction_sections(result.report, scores.interval),
        ],
        facts={"Predictions": request.model_id or ", ".join(request.columns.values())},
    )
    if result.verdict is None:
        return findings
    first = required[0]
    outcome = _OUTCOMES[result.verdict] + (
        ":" if first.verdict == result.verdict else " in at least one slice. Overall,"
    )
    remarks = [f"Required: {metric_name(first.metric)} {_demand(first)}. {_STANDINGS[first.verdict]}"]
    return replace(
        findings,
        answer=f"{outcome} on {where}, {scores.clause(first.metric)}.",
        remarks=[*remarks, *slice_remarks([(own, own.verdict) for own in result.slices])],
        verdict=badge(result.verdict),
    )


def _bounds(result: EvaluationResult) -> list[float | None]:
    return [bound for own in result.requirements for bound in (own.at_least, own.at_most)]


def _demand(requirement: RequirementResult) -> str:
    bounds = {"at least": requirement.at_least, "at most": requirement.at_most}
    return " and ".join(f"{words} {exact(bound)}" for words, bound in bounds.items() if bound is not None)


def _requirements(result: EvaluationResult, interval: str) -> Table:
    found: list[list[Cell]] = [
        [
            f"{metric_title(own.metric)} {_demand(own)}",
            badge(own.verdict),
            *estimate_beside(result.metrics[own.metric], apart_from=(own.at_least, own.at_most)),
        ]
        for own in result.requirements
    ]
    note = "Of all rows. A requirement passes or fails only when its whole interval does."
    return Table("", ["Requirement", "Verdict", "Value", interval], found, note, n_names=2)


def _slices(result: EvaluationResult, scores: Scores) -> Section:
    if not result.slices:
        return Section("Slices")
    names, is_judged = list(dict.fromkeys(scores.asked)) or scores.leading, result.verdict is not None
    found: list[list[Cell]] = [
        [
            slice_name(own),
            *([badge(own.verdict)] if own.verdict else []),
            number(own.report.n_rows),
            *(estimate_cell(own.metrics.get(name), *scores.bounds) for name in names),
        ]
        for own in result.slices
    ]
    header = ["Slice", *["Verdict"] * is_judged, "Rows", *map(metric_title, names)]
    table = Table("", header, found, f"Under each value is its {scores.interval}.", n_names=1 + is_judged)
    name = names[0]
    shown = [
        rows.Row(slice_name(own), own.metrics[name], COLOURS[badge(own.verdict or "").tone])
        for own in sorted(result.slices, key=lambda own: own.verdict != result.verdict)
        if name in own.metrics
    ]
    bounds = [bound for own in result.requirements if own.metric == name for bound in (own.at_least, own.at_most)]
    marks = {"All rows": [result.metrics[name].value], "Required": bounds}
    draw = partial(rows.intervals, shown, axis_title(name), marks)
    plot = Plot("slices", f"{metric_title(name)} by slice", f"With the {scores.interval}.{cut_note(shown)}", draw)
    return Section("Slices", tables=[table], plots=[plot])

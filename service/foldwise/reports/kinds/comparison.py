"""A comparison's findings."""

from foldwise.core.inference.verdicts import as_gate
from foldwise.reports.context import Context
from foldwise.reports.document import Cell, Findings, Noted, Section, Table
from foldwise.reports.names import badge, metric_title
from foldwise.reports.numbers import number
from foldwise.reports.pairs import (
    HOLM_NOTE,
    candidates_plot,
    differences_plot,
    pair_cells,
    pair_row,
    pair_sentence,
    pairs_table,
)
from foldwise.reports.predictions import ranking_plots
from foldwise.reports.scores import BASELINE_NOTE, Scores, baseline_beside, estimate_cell
from foldwise.reports.slices import slice_name, slice_remarks
from foldwise.reports.text import quoted
from foldwise.schemas.comparisons import ComparisonRequest, ComparisonResult
from foldwise.wording import count

_OUTCOMES = {"pass": "passes", "fail": "fails", "inconclusive": "neither passes nor fails"}
_MOST_CRITERIA_PLOTTED = 4


def find(request: ComparisonRequest, result: ComparisonResult, _: Context) -> Findings:
    first, margins = result.candidates[0], {own.metric: own.margin for own in request.criteria}
    scores = Scores(request, first.metrics, baseline_beside(request, first.report), list(margins))
    own_pairs = [pair for pair in result.pairs if pair.a == first.name]
    deciding = min(own_pairs, key=lambda pair: as_gate(pair.verdict) != result.verdict)
    sentence = pair_sentence(deciding, margins[deciding.metric], scores.interval)
    outcome = f"{quoted(first.name)} {_OUTCOMES[result.verdict]}"
    if as_gate(deciding.verdict) != result.verdict:
        sentence = f"{outcome}, because of its slices. Over all rows, {sentence}"
    elif len(own_pairs) > 1:
        sentence = f"{outcome}. {sentence}"
    remarks = [f"Its {scores.clause(deciding.metric)}.", *slice_remarks([(s, s.verdict) for s in result.slices])]
    remarks.append("A pass means at least no worse than every other candidate, within the margin, on every criterion.")
    return Findings(
        answer=sentence,
        remarks=remarks,
        verdict=badge(result.verdict),
        sections=[_pairs(result, margins, scores), _slices(result, margins, scores), _candidates(result, scores)],
        facts={"Rows compared": count(first.report.n_rows, "row")},
    )


def _pairs(result: ComparisonResult, margins: dict[str, float], scores: Scores) -> Section:
    plots = []
    for place, (metric, margin) in enumerate(list(margins.items())[:_MOST_CRITERIA_PLOTTED]):
        shown = [pair_row(pair) for pair in result.pairs if pair.metric == metric]
        name = f"differences_{metric}" if place else "differences"
        plots.append(differences_plot(name, shown, metric, margin, scores.interval))
    return Section("Differences", tables=[pairs_table(result.pairs, margins, scores.interval)], plots=plots)


def _slices(result: ComparisonResult, margins: dict[str, float], scores: Scores) -> Section:
    first = result.candidates[0].name
    pairs = [(own, pair) for own in result.slices for pair in own.pairs if pair.a == first]
    pairs.sort(key=lambda each: as_gate(each[1].verdict) != result.verdict)
    if not pairs:
        return Section("Slices")
    found: list[list[Cell]] = [
        [
            Noted(slice_name(own), f"{metric_title(p.metric)} against {p.b}"),
            *pair_cells(p, margins[p.metric]),
            number(own.n_rows),
        ]
        for own, p in pairs
    ]
    header = ["Slice", "It is", "Difference", "p-value", "Rows"]
    table = Table("", header, found, f"Under each difference is its {scores.interval}. {HOLM_NOTE}", n_names=2)
    metric, other = pairs[0][1].metric, pairs[0][1].b
    shown = [pair_row(pair, slice_name(own)) for own, pair in pairs if (pair.metric, pair.b) == (metric, other)]
    plot = differences_plot("slices", shown, metric, margins[metric], scores.interval)
    return Section("Slices", f"Of {quoted(first)}. The plot is of it against {quoted(other)}.", [table], [plot])


def _candidates(result: ComparisonResult, scores: Scores) -> Section:
    names = list(dict.fromkeys([*scores.asked, *scores.leading]))
    found: list[list[Cell]] = [
        [own.name, *(estimate_cell(own.metrics.get(name)) for name in names)] for own in result.candidates
    ]
    found.append(["Baseline", *(number(scores.baseline.get(name)) for name in names)])
    note = f"Under each value is its {scores.interval}. {BASELINE_NOTE}"
    table, metric = Table("", ["Candidate", *map(metric_title, names)], found, note), names[0]
    by_name = {own.name: own.metrics[metric] for own in result.candidates}
    plots = [
        candidates_plot(by_name, metric, scores.baseline.get(metric), scores.interval),
        *ranking_plots({own.name: own.report for own in result.candidates}, scores.interval),
    ]
    return Section("Candidates", tables=[table], plots=plots)

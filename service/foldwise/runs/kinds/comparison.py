"""Scores candidates on the same rows, and tests each pair's difference."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from foldwise.core.inference.verdicts import judge_all, judge_criterion
from foldwise.core.labels import spell
from foldwise.errors import InvalidInputError
from foldwise.runs.evaluating.assessment import (
    assess_candidate,
    check_judged,
    check_within,
    estimators_for,
    fill_defaults,
    in_parts,
    warn_of_dependence,
    warn_of_slices,
)
from foldwise.runs.evaluating.gates import (
    allow_for_slices,
    check_requirements,
    judge_requirements,
    judge_run,
    verdicts_of,
)
from foldwise.runs.evaluating.panel import Panel
from foldwise.runs.evaluating.reading import DATASETS, Sources, read_panel
from foldwise.runs.fitting.checking import warn_of_copies
from foldwise.runs.protocol import Checked, Inputs, Outcome, RunContext, RunKind, Steps
from foldwise.schemas.base import Warning
from foldwise.schemas.comparisons import (
    CandidateResult,
    ComparedSlice,
    ComparisonRequest,
    ComparisonResult,
    ComparisonRun,
    ItemDifference,
)
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.evaluations import RequirementResult, SampleSize
from foldwise.schemas.pairs import Pair, Verdict
from foldwise.scoring.estimates import ends_of
from foldwise.scoring.folds import FoldDesign
from foldwise.scoring.notices import as_warnings, warn_of_heavy_tails, warn_of_no_interval
from foldwise.scoring.pairs import Contest, adjust_together, compare_on_rows, difference_limits, judge_by_distance
from foldwise.tables.writing import to_cells
from foldwise.wording import quote

# Of the items on which two candidates differ, so many are listed each way.
MOST_DIFFERENCES = 5


@dataclass(frozen=True)
class Compared:
    n_rows: int
    size: SampleSize
    candidates: list[CandidateResult]
    pairs: list[Pair]
    requirements: list[RequirementResult]
    warnings: list[Warning]
    largest_differences: list[ItemDifference] | None = None

    @property
    def checks(self) -> tuple[list[RequirementResult], list[Pair]]:
        return self.requirements, self.pairs

    @property
    def verdict(self) -> Verdict:
        return judge_all(verdicts_of(*self.checks))


def check(request: ComparisonRequest, dataset: Dataset, inputs: Inputs) -> Checked[ComparisonRequest]:
    panel = read_panel(request, _sources(request), dataset, inputs)
    for index, criterion in enumerate(request.criteria):
        location = f"criteria[{index}].metric"
        metric = check_judged(criterion.metric, location, panel, [c.name for c in request.candidates])
        if metric.direction is None and metric.ideal is None:
            message = f"Neither more nor less {metric.name} is better. Choose a metric that has a direction."
            raise InvalidInputError("metric_without_direction", message, location)
        check_within(
            criterion.margin, (0, difference_limits(metric.limits(panel.candidates[0]))[1]), f"criteria[{index}].margin"
        )
    check_requirements(request.requirements, panel, [request.candidates[0].name])
    candidates = [
        candidate.model_copy(update=panel.task.own_defaults(predictions))
        for candidate, predictions in zip(request.candidates, panel.candidates, strict=True)
    ]
    filled = fill_defaults(request, panel).model_copy(update={"candidates": candidates})
    return Checked(filled, [*panel.notices, *warn_of_copies(dataset)], [c.model_id for c in candidates if c.model_id])


def steps(request: ComparisonRequest, context: RunContext) -> Steps[Outcome]:
    overall, by_slice = yield from in_parts(request, _sources(request), context.dataset, partial(compare, request))
    slices = [
        ComparedSlice(
            **dict(part),
            n_rows=own.n_rows,
            pairs=own.pairs,
            verdict=own.verdict,
            metrics=own.candidates[0].metrics,
            requirements=own.requirements,
            size=own.size,
        )
        for part, own in by_slice
    ]
    adjust_together(overall.pairs)
    adjust_together([pair for part in slices for pair in part.pairs])
    result = ComparisonResult(
        candidates=overall.candidates,
        pairs=overall.pairs,
        slices=slices,
        verdict=judge_run(request, overall.verdict, (part.verdict for part in slices)),
        requirements=overall.requirements,
        size=overall.size,
        largest_differences=overall.largest_differences,
    )
    return Outcome(
        result,
        summary=overall.candidates[0].metrics,
        warnings=as_warnings([*overall.warnings, *warn_of_slices([(part, c.warnings) for part, c in by_slice])]),
    )


def compare(request: ComparisonRequest, panel: Panel) -> Compared:
    compared = _compare(request, panel)
    allow_for_slices(panel, compared.requirements, compared.pairs, lambda strict: _compare(request, strict).checks)
    return compared if panel.part else replace(compared, largest_differences=_largest_differences(request, panel))


def _largest_differences(request: ComparisonRequest, panel: Panel) -> list[ItemDifference] | None:
    metric, found = panel.task.metrics[request.criteria[0].metric], []
    first, *others = (panel.task.scores_by_unit(metric, candidate) for candidate in panel.candidates)
    if first is None:
        return None
    for candidate, other in zip(request.candidates[1:], others, strict=True):
        assert other is not None
        gaps = np.nan_to_num(first - other) * (panel.candidates[0].mass > 0)
        for signed in (gaps, -gaps):
            units = np.flatnonzero(signed > 0)
            units = units[np.argsort(-signed[units], kind="stable")[:MOST_DIFFERENCES]]
            names = [None] * len(units) if panel.names is None else to_cells(panel.names.gather(units))
            found += [
                ItemDifference(
                    a=request.candidates[0].name,
                    b=candidate.name,
                    metric=metric.name,
                    item=None if name is None else spell(name),
                    row=panel.rows[unit],
                    value_a=first[unit],
                    value_b=other[unit],
                )
                for unit, name in zip(units, names, strict=True)
            ]
    return found


def _compare(request: ComparisonRequest, panel: Panel) -> Compared:
    names, criteria = [c.name for c in request.candidates], [criterion.metric for criterion in request.criteria]
    # A slice's reports are not shown, so only what is judged is scored there.
    shown = request.metrics if panel.part is None else criteria
    if panel.part is not None:
        panel = replace(panel, request=panel.request.model_copy(update={"curve_points": 0}))
    required = [requirement.metric for requirement in request.requirements]
    estimators = estimators_for(panel)
    assessed = [
        assess_candidate(panel, place, estimator, shown, [*criteria, *(() if place else required)])
        for place, estimator in enumerate(estimators)
    ]
    pairs = []
    for a, b in combinations(range(len(names)), 2):
        for criterion in request.criteria:
            metric = panel.task.metrics[criterion.metric]
            contest = Contest(names[a], names[b], metric.name, metric.direction or "minimize", criterion.margin)
            pair = compare_on_rows(contest, metric, estimators[a], estimators[b])
            if panel.folding:
                folds = assessed[a].by_fold[metric.name], assessed[b].by_fold[metric.name]
                design = FoldDesign(panel.folding.test_to_train, panel.request.intervals)
                pair = design.compare_beside(contest, metric, *folds, pair, metric.limits(panel.candidates[a]))
            if metric.ideal is not None:
                own, other = (assessed[place].metrics[metric.name] for place in (a, b))
                pair = judge_by_distance(pair, metric.ideal, own, other, criterion.margin)
            if a == 0:
                pair.gate = judge_criterion(ends_of(pair.judged), contest.direction, criterion.margin)
            pairs.append(pair)
    candidates = [
        CandidateResult(name=n, report=a.report, metrics=a.metrics) for n, a in zip(names, assessed, strict=True)
    ]
    requirements = judge_requirements(request.requirements, assessed[0].metrics)
    of_differences = warn_of_heavy_tails(panel.task, [f"the difference in {name}" for name in criteria], estimators[0])
    warnings = [*_gather_warnings(candidates, pairs), *as_warnings(of_differences), *warn_of_dependence(panel)]
    return Compared(panel.n_rows, panel.size, candidates, pairs, requirements, warnings)


def _sources(request: ComparisonRequest) -> Sources:
    return {f"candidates[{index}].": candidate for index, candidate in enumerate(request.candidates)}


def _gather_warnings(candidates: list[CandidateResult], pairs: list[Pair]) -> list[Warning]:
    """What all candidates share is said once; the rest is said of its candidate."""
    warnings = [
        warning
        if all(warning in other.report.warnings for other in candidates)
        else Warning(code=warning.code, message=f"Of {quote(candidate.name)}: {warning.message}")
        for candidate in candidates
        for warning in candidate.report.warnings
    ]
    flat = [
        f"{p.a} - {p.b} in {p.metric}" for p in pairs if p.difference.value is not None and not p.difference.interval
    ]
    return as_warnings([*warnings, *warn_of_no_interval(flat)])


KIND = RunKind(
    name="comparison",
    collection="comparisons",
    description="Tests candidates against each other on the same rows, and judges the first against the rest.",
    request_type=ComparisonRequest,
    run_type=ComparisonRun,
    datasets=DATASETS,
    check=check,
    steps=steps,
)

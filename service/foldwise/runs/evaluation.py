"""Scores a dataset's prediction columns, or a stored model on a dataset, and holds them to requirements."""

from functools import partial

from foldwise.core.inference.verdicts import judge_all, judge_requirement
from foldwise.runs.assessment import (
    assess_candidate,
    check_judged,
    check_within,
    fill_defaults,
    in_parts,
    threshold_of,
    warn_of_slices,
)
from foldwise.runs.checking import warn_of_copies
from foldwise.runs.panel import Panel, load_panel, read_panel
from foldwise.runs.prediction_table import tabulate_predictions
from foldwise.runs.protocol import Checked, Inputs, Outcome, RunContext, RunKind, Steps, run_one
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.evaluations import (
    Evaluated,
    EvaluatedSlice,
    EvaluationRequest,
    EvaluationResult,
    EvaluationRun,
    RequirementResult,
)
from foldwise.scoring.estimates import ends_of, make_estimators
from foldwise.scoring.notices import as_warnings


def check(request: EvaluationRequest, dataset: Dataset, inputs: Inputs) -> Checked[EvaluationRequest]:
    panel = read_panel(request, {"": request}, dataset, inputs)
    for index, requirement in enumerate(request.requirements):
        metric = check_judged(requirement.metric, f"requirements[{index}].metric", panel)
        for bound in ("at_least", "at_most"):
            check_within(
                getattr(requirement, bound), metric.limits(panel.candidates[0]), f"requirements[{index}].{bound}"
            )
    filled = fill_defaults(request, panel).model_copy(update={"threshold": threshold_of(panel.candidates[0])})
    return Checked(filled, [*panel.notices, *warn_of_copies(dataset)], [request.model_id] if request.model_id else [])


def steps(request: EvaluationRequest, context: RunContext) -> Steps[Outcome]:
    overall, by_slice = yield from in_parts(
        request, {"": request}, context.dataset, partial(evaluate, request), tasks_after=1
    )
    predictions = yield from run_one(partial(tabulate, request, context.dataset))
    slices = [EvaluatedSlice(**dict(part), **dict(evaluated)) for part, evaluated in by_slice]
    result = EvaluationResult(**dict(overall), slices=slices)
    if request.requirements:
        result.verdict = judge_all(part.verdict or "inconclusive" for part in (overall, *slices))
    of_slices = warn_of_slices([(part, part.report.warnings) for part in slices])
    return Outcome(
        result, result.metrics, as_warnings([*result.report.warnings, *of_slices]), {"predictions": predictions}
    )


def evaluate(request: EvaluationRequest, panel: Panel) -> Evaluated:
    (estimator,) = make_estimators(panel.candidates, request)
    judged = [requirement.metric for requirement in request.requirements]
    assessed = assess_candidate(panel, 0, estimator, request.metrics, judged)
    requirements = [
        RequirementResult(
            **dict(r), verdict=judge_requirement(ends_of(assessed.metrics[r.metric]), r.at_least, r.at_most)
        )
        for r in request.requirements
    ]
    verdict = judge_all(requirement.verdict for requirement in requirements) if requirements else None
    return Evaluated(report=assessed.report, metrics=assessed.metrics, requirements=requirements, verdict=verdict)


def tabulate(request: EvaluationRequest, dataset: Dataset, inputs: Inputs) -> bytes:
    panel = load_panel(request, {"": request}, dataset, inputs)
    folds = (panel.folding.repeats + 1, panel.folding.folds + 1) if panel.folding else ()
    return tabulate_predictions(panel.candidates[0], panel.rows, *folds)


KIND = RunKind(
    name="evaluation",
    collection="evaluations",
    description="Scores prediction columns or a stored model, overall and by slice, and judges any requirements.",
    request_type=EvaluationRequest,
    run_type=EvaluationRun,
    trains=False,
    check=check,
    steps=steps,
)

"""The results of the runs that fit models."""

from foldwise.cli.figures import (
    cells,
    interval_name,
    main_metrics,
    number,
    settings,
    show_metrics,
    show_pairs,
    show_reasons,
    show_some,
    span,
    spelled,
)
from foldwise.cli.terminal import say, table
from foldwise.schemas.bootstraps import BootstrapRequest, BootstrapResult
from foldwise.schemas.cross_validations import CrossValidationRequest, CrossValidationResult
from foldwise.schemas.diagnoses import DiagnosisRequest, DiagnosisResult
from foldwise.schemas.fits import FitRequest, FitResult
from foldwise.schemas.runs import ModelProblem, Problem
from foldwise.schemas.selections import SelectionRequest, SelectionResult
from foldwise.schemas.splits import Split
from foldwise.schemas.tunings import TuningRequest, TuningResult
from foldwise.wording import count

BEST_TRIALS = 5


def fit(request: FitRequest, result: FitResult) -> None:
    model = result.model
    say(f"Fitted {_subject(request)}. These scores are on its own training rows, so they flatter it.")
    show_metrics(result.train.metrics, result.train.baseline, request)
    if model.coefficients:
        rows = [
            (each.label, each.term, number(each.estimate), span(each.interval), number(each.p_value))
            for each in model.coefficients
        ]
        show_some(("class", "term", "estimate", interval_name(request), "p"), rows, "coefficients")
    if model.importances:
        ranked = sorted(model.importances.items(), key=lambda entry: -entry[1])
        show_some(("feature", "importance"), [(name, number(share)) for name, share in ranked], "features")
    if model.tree:
        show_some(("rule",), [(rule,) for rule in model.tree.rules], "rules")
    say()
    say(f"The model is stored as {result.model_id}")


def cross_validation(request: CrossValidationRequest, result: CrossValidationResult, has_small_folds: bool) -> None:
    say(f"Cross-validated {_subject(request)}, {_split(request.split)}.")
    metrics, baseline = result.metrics, result.baseline
    if has_small_folds:
        say("The folds are small, so these scores are over all out-of-fold predictions together.")
        metrics, baseline = result.pooled.metrics, result.pooled.baseline
    show_metrics(metrics, baseline, request, train=result.train_metrics)


def bootstrap(request: BootstrapRequest, result: BootstrapResult) -> None:
    say(f"Bootstrapped {_subject(request)}, in {count(result.replicates_used, 'replicate')}.")
    parameters = [
        (each.label, each.term, number(each.estimate), span(each.interval), number(each.std), number(each.bias))
        for each in result.parameters
    ]
    show_some(("class", "term", "estimate", interval_name(request), "std", "bias"), parameters, "parameters")
    shown = {name: result.metrics[name] for name in main_metrics(result.metrics, request)}
    values = {
        name: (each.point632_plus, each.out_of_bag, each.optimism_corrected, each.apparent, result.baseline.get(name))
        for name, each in shown.items()
    }
    header = ("metric", ".632+", "out of bag", "optimism-corrected", "in training", "baseline")
    table(header, [(name, *map(number, row)) for name, row in values.items()])
    show_reasons({name: each.undefined for name, each in shown.items()})


def tuning(request: TuningRequest, result: TuningResult) -> None:
    search = f"{count(len(result.trials), 'trial')} of a {request.search.kind.replace('_', ' ')} search"
    say(f"Tuned {_subject(request)}, in {search}, {_split(request.split)}.")
    row = (request.metric, *cells(result.honest), number(result.baseline))
    table(("metric", "honest score", interval_name(request), "baseline"), [row])
    show_reasons({request.metric: result.honest.undefined})
    best, simplest = result.best, result.simplest
    # The best is at one end, so the distance from it ranks the rest in either direction.
    distances = {each.number: abs(each.value - (best.value or 0)) for each in result.trials if each.value is not None}
    ranked = sorted((each for each in result.trials if each.number in distances), key=lambda t: distances[t.number])
    notes = {simplest.number: "simplest"} | {best.number: "best, simplest" if best == simplest else "best"}
    shown = {each.number: each for each in (best, *ranked[:BEST_TRIALS], simplest)}
    rows = [(key, settings(each.params), number(each.value), notes.get(key)) for key, each in shown.items()]
    table(("trial", "parameters", request.metric, ""), rows)
    say("The best trial was chosen for its score, so expect the honest one. The simplest is within a standard error.")
    say()
    say(f"The best model, fitted on all rows, is stored as {result.model_id}")


def selection(request: SelectionRequest, result: SelectionResult) -> None:
    say(f"Ranked {count(len(result.ranking), 'model')} {_problem(request)}, {_split(request.split)}.")
    rows = [
        (
            each.name,
            *cells(each.metrics[request.metric]),
            f"{each.complexity.parameters:,.0f}",
            number(each.fit_seconds),
        )
        for each in result.ranking
    ]
    baseline = ("(best constant)", number(result.baseline.get(request.metric)), None, None, None)
    table(("model", request.metric, interval_name(request), "parameters", "seconds a fit"), [*rows, baseline])
    show_pairs([(None, pair) for pair in result.pairs], request)
    say()
    say(f"Best: {result.best}. Recommended, as the simplest within one standard error of it: {result.recommended}.")


def diagnosis(request: DiagnosisRequest, result: DiagnosisResult) -> None:
    say(f"Diagnosed {_subject(request)}, {_split(request.split)}.")
    errors = result.errors
    parts = {"noise": errors.noise, "bias": errors.bias, "variance": errors.variance, "solver": errors.algorithmic}
    rows = [(name, number(part)) for name, part in (parts | {"total": errors.total}).items() if part is not None]
    table(("part of the error", result.evidence.metric), rows)
    columns = (str(request.metric), interval_name(request), "in training")
    sizes = [(f"{at.n_train:,.0f}", *cells(at.validation), number(at.train.value)) for at in result.learning_curve]
    table(("training rows", *columns), sizes)
    if request.vary:
        values = [(spelled(at.value), *cells(at.validation), number(at.train.value)) for at in result.complexity_curve]
        table((request.vary.parameter, *columns), values)
    say(f"The best constant prediction scores {number(result.baseline)}.")
    say()
    say(result.evidence.explanation, label=result.verdict.capitalize())


def _subject(request: ModelProblem) -> str:
    return f"a {request.model.kind.replace('_', ' ')} model {_problem(request)}"


def _problem(request: Problem) -> str:
    positive = "" if request.positive is None else f" (positive: {str(request.positive)!r})"
    features = "" if request.features is None else f" from {count(len(request.features), 'feature')}"
    return f"of {request.target!r}{positive}{features}"


def _split(split: Split | None) -> str:
    fields = split.model_dump(exclude_none=True) if split else {"kind": "kfold"}
    if not fields.get("group_duplicates"):
        fields.pop("group_duplicates", None)
    return f"split by {fields.pop('kind')}:{settings(fields)}".removesuffix(":")

"""One model on all rows, described and ready to store."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from foldwise.core.arrays import Floats
from foldwise.core.features.screening import screen_features
from foldwise.core.models.complexity import Complexity, measure_complexity
from foldwise.core.models.glm.terms_model import TermsModel
from foldwise.core.models.protocol import Coefficient, Explanation, Size
from foldwise.core.models.training import Trained
from foldwise.predictors.description import (
    describe_coefficients,
    describe_convergence,
    describe_tree,
    warn_of_truncation,
)
from foldwise.predictors.format import encode_predictor
from foldwise.predictors.predictor import Predictor, predict_finite
from foldwise.runs.fitting.checking import warn_of_copies
from foldwise.runs.fitting.problem import LoadedProblem
from foldwise.runs.fitting.specs import training_of
from foldwise.runs.protocol import NewModel, RunContext
from foldwise.schemas.base import MAX_LISTED
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.models import Model
from foldwise.schemas.training import TrainingProblem
from foldwise.scoring.notices import as_warnings
from foldwise.tasks.classification.truth import ClassTruth

REBALANCED = "It was fitted on rebalanced rows, which are no sample of anything. Use `bootstraps` or cross-validation."


@dataclass(frozen=True)
class WholeFit:
    blob: bytes
    # The Model's fields, but for those that only the run knows: its id, `run_id` and `created_at`.
    description: dict[str, Any]

    def as_new_model(self, context: RunContext) -> NewModel:
        model = Model(id=context.new_model_id(), run_id=context.run_id, created_at=context.now(), **self.description)
        return NewModel(model, self.blob)


def fit_all_rows(
    request: TrainingProblem, problem: LoadedProblem, dataset: Dataset, members: Sequence[Any] = ()
) -> tuple[WholeFit, Floats]:
    """Also returns its output for those rows. `members` are all of an ensemble's, if other tasks have fitted them."""
    sample, classes = problem.sample, problem.truth.classes if isinstance(problem.truth, ClassTruth) else None
    training = training_of([request.model], request.rebalance)
    if members:
        trained = Trained(training.kind.join(sample, members), training.specs[0], sample, sample, 0)
    else:
        trained = training.fit_one(sample)
    model, features = trained.model, sample.table.features
    predictor = Predictor(model, problem.kinds, classes, request.threshold, request.costs, dataset.sha256)
    explanation = model.explain(trained.seen, trained.spec, problem.positive, request.intervals.confidence)
    is_rebalanced = bool(request.rebalance or warn_of_copies(dataset))
    if is_rebalanced:
        explanation = _without_tests(explanation)
    tree, output = describe_tree(predictor, MAX_LISTED), predict_finite(model, features, sample.rows)
    notices = [
        *screen_features(sample),
        *model.notices,
        *model.warn_of_assumptions(trained.seen, trained.spec),
        *model.warn_of_cells(features, sample.rows),
        *warn_of_truncation(tree),
    ]
    echoed = ("task", "target", "features", "labels", "positive", "threshold", "costs", "rebalance")
    description = {
        **{field: getattr(request, field) for field in echoed},
        "spec": request.model,
        "coefficients": describe_coefficients(explanation.coefficients),
        "tree": tree,
        "importances": explanation.importances,
        "convergence": explanation.convergence and describe_convergence(explanation.convergence),
        "summary": explanation.summary,
        "complexity": asdict(weigh(trained, output, is_rebalanced)[1]),
        "knots": (model.encoding.knots or None) if isinstance(model, TermsModel) else None,
        "warnings": as_warnings(notices),
    }
    return WholeFit(encode_predictor(predictor), description), output


def weigh(trained: Trained, output: Floats, is_rebalanced: bool) -> tuple[Size, Complexity]:
    """`output` is for the rows that it was given."""
    size = trained.model.size(trained.seen, trained.spec)
    if is_rebalanced:
        size = replace(size, no_likelihood=REBALANCED)
    return size, measure_complexity(size, trained.given, output)


def _without_tests(explanation: Explanation) -> Explanation:
    coefficients = explanation.coefficients and [
        term if term.estimate is None else Coefficient(term.term, term.label, term.estimate, undefined=REBALANCED)
        for term in explanation.coefficients
    ]
    return replace(explanation, coefficients=coefficients, summary=explanation.summary and {"undefined": REBALANCED})

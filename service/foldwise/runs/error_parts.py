"""The tasks that take a model's squared error apart."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.inference.noise import Noise, as_scored, estimate_noise, targets_as_numbers
from foldwise.core.models.protocol import Shape
from foldwise.core.models.training import Training
from foldwise.core.resampling.sample import Sample
from foldwise.core.resampling.splits import KFold
from foldwise.errors import InvalidInputError
from foldwise.runs.predictor import predict_finite
from foldwise.runs.protocol import Inputs
from foldwise.runs.replicates import open_bootstrap
from foldwise.runs.specs import settle_model, training_of
from foldwise.runs.validation import Validation
from foldwise.schemas.diagnoses import ErrorParts
from foldwise.schemas.model_specs import LinearSpec, LogisticSpec, ModelSpec, RandomForestSpec

REPLICATES = 50
MOST_WATCHED_CELLS = 40_000
STEADY = 0.25
PILOT_ROWS, PILOT_TERMS = 5000, 300
NO_EXACT_SOLVER = "No solver finds this model's optimum for sure, so there is none to compare with."


@dataclass(frozen=True)
class Refits:
    """On rows that a refit did not draw: the mean squared error, and the part of it that is the refits' variance."""

    total: float
    variance: float


def _watched(sample: Sample) -> Ints:
    most = MOST_WATCHED_CELLS // max(sample.table.n_classes, 2)
    return np.sort(sample.seed.stream("watched").permutation(len(sample))[: max(most, 500)])


def predict_left_out(validation: Validation, training: Training, numbers: Sequence[int], inputs: Inputs) -> Floats:
    """Replicates × specs × watched rows × outputs; NaN for a row that was drawn."""
    problem, bootstrap = open_bootstrap(validation.request, getattr(validation.split, "group_by", None), inputs)
    rows, features = problem.sample.rows[_watched(problem.sample)], problem.sample.table.features
    replicates = []
    for number in numbers:
        drawn, _ = bootstrap.replicate(number)
        outputs = np.array([as_scored(predict_finite(each.model, features, rows)) for each in training.fit(drawn)])
        outputs[:, np.isin(rows, drawn.rows)] = np.nan
        replicates.append(outputs)
    return np.array(replicates)


def summarise_refits(outputs: Floats, sample: Sample) -> Refits:
    """`outputs` is replicates × watched rows × outputs."""
    are_seen_twice = (~np.isnan(outputs[:, :, 0])).sum(axis=0) >= 2
    watched, outputs = sample.take(_watched(sample)[are_seen_twice]), outputs[:, are_seen_twice]
    errors = np.nanmean(np.square(outputs - targets_as_numbers(watched)), axis=0).sum(axis=1)
    variances = np.nanvar(outputs, axis=0, ddof=1).sum(axis=1)
    total, variance = (float(np.average(each, weights=watched.mass)) for each in (errors, variances))
    return Refits(total, min(variance, total))


def find_noise(validation: Validation, shape: Shape, inputs: Inputs) -> tuple[Noise, float]:
    """The estimate from neighbours, and the least error of two pilot models, which the noise cannot exceed.

    The forest also says which features matter: neighbours in the others are no nearer in the target.
    """
    source = validation.open(inputs)
    sample, emphasis, least = source.sample, np.zeros(len(shape.levels)), np.inf
    few = sample.take(np.sort(sample.seed.stream("pilot").permutation(len(sample))[:PILOT_ROWS]))
    splitter = KFold(5, groups=source.splitter.groups)
    with suppress(InvalidInputError):
        splitter.check(few)
        for pilot in _pilots(shape):
            error = 0.0
            for fold in splitter.make_folds(few, range(splitter.folds)):
                trained = training_of([settle_model(pilot, shape)]).fit_one(fold.train)
                output = as_scored(predict_finite(trained.model, few.table.features, fold.test.rows))
                error += fold.test.weights @ np.square(output - targets_as_numbers(fold.test)).sum(axis=1)
                if isinstance(pilot, RandomForestSpec):
                    emphasis += list(
                        (trained.model.explain(fold.train, trained.spec, None, 0.95).importances or {}).values()
                    )
            least = min(least, error / few.weights.sum())
    return estimate_noise(sample, np.maximum(emphasis / (emphasis.max(initial=0) or 1), 1e-3) ** 1.5), least


def _pilots(shape: Shape) -> list[ModelSpec]:
    n_terms = sum(levels or 1 for levels in shape.levels) * max(shape.n_classes - 1, 1)
    forest = RandomForestSpec(kind="random_forest", trees=25, min_samples_leaf=5, max_features=0.6)
    plain = LogisticSpec(kind="logistic", l2=1e-3) if shape.n_classes else LinearSpec(kind="linear", l2=1e-6)
    return [forest, plain] if n_terms <= PILOT_TERMS else [forest]


def take_apart(own: Refits, exact: Refits | None, noise: Noise, least_error: float) -> ErrorParts:
    """No model errs less than the noise. Where one comes within the neighbours' own error of their estimate, it is
    the more precise measure."""
    algorithmic = None if exact is None else min(max(own.total - exact.total, 0), own.total - own.variance)
    rest = own.total - (algorithmic or 0)
    # Beside a large variance, what the refits' mean leaves is the difference of two unsure numbers.
    ceiling = min(least_error, rest - own.variance * (own.variance <= STEADY * own.total))
    leeway = 2 * noise.std_error if noise.method == "nearest_rows" else 0
    value, method = (ceiling, "best_fit") if ceiling < noise.value + leeway else (noise.value, noise.method)
    variance = min(own.variance, rest - value)
    return ErrorParts(
        noise=value,
        bias=max(rest - value - variance, 0),
        variance=variance,
        algorithmic=algorithmic,
        total=own.total,
        noise_method=method,
        undefined=NO_EXACT_SOLVER if exact is None else None,
    )

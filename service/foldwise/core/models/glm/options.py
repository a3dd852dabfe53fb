"""The part of a spec that linear and logistic models share."""

from foldwise.core.features.encoding import MAX_LEVELS
from foldwise.core.features.numbers import Form
from foldwise.core.models.protocol import Shape, Spec
from foldwise.errors import InvalidInputError

GRADIENT_DESCENT = "gradient_descent"
# A fit holds and factorises a square matrix of this side.
MAX_COEFFICIENTS = 4000
DESCENT_DEFAULTS = {
    "step": "adaptive",
    "learning_rate": 0.1,
    "max_steps": 10_000,
    "tolerance": 1e-14,
    "min_move": 1e-12,
    "restarts": 0,
}


def is_penalised(spec: Spec) -> bool:
    return bool(spec["l1"] or spec["l2"])


def form_of(spec: Spec) -> Form:
    return Form(spec["degree"], spec["intercept"], plain_powers=is_penalised(spec))


def settle_solver(spec: Spec, shape: Shape, exact_solver: str) -> Spec:
    _check_width(spec, shape)
    spec = {**spec, "standard_errors": spec["standard_errors"] or ("robust" if shape.is_weighted else "classical")}
    solver = spec["solver"] or (GRADIENT_DESCENT if spec["descent"] else exact_solver)
    if solver == GRADIENT_DESCENT:
        given = {name: value for name, value in (spec["descent"] or {}).items() if value is not None}
        return {**spec, "solver": solver, "descent": DESCENT_DEFAULTS | given}
    if spec["descent"]:
        message = f"`descent` is for the solver `gradient_descent`, and this is `{solver}`. Leave one of them out."
        raise InvalidInputError("invalid_model", message, "model.descent")
    return {**spec, "solver": solver}


def _check_width(spec: Spec, shape: Shape) -> None:
    terms = 1 + sum(spec["degree"] if levels is None else min(levels - 1, MAX_LEVELS + 1) for levels in shape.levels)
    coefficients = terms * max(1, shape.n_classes - 1)
    if coefficients > MAX_COEFFICIENTS:
        raise InvalidInputError(
            "too_many_terms",
            f"This model would have {coefficients:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. "
            f"{'Lower `degree`, ' * (spec['degree'] > 1)}`exclude` the text columns that have the most levels, "
            "or use a tree.",
            "model",
        )

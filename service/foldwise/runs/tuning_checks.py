"""What a tuning is refused for at submission."""

from foldwise.core.metrics.catalogue import CATALOGUE
from foldwise.core.resampling.splits import refuse
from foldwise.core.search.plan import Plan
from foldwise.errors import InvalidInputError
from foldwise.runs.checking import Checking, check_problem, located, tasks_of
from foldwise.runs.protocol import Checked, Inputs
from foldwise.runs.searching import make_plan, with_defaults
from foldwise.runs.specs import require_parameter, with_parameters
from foldwise.runs.splitting import check_split, columns_of
from foldwise.schemas.base import Cell
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.search import MAX_TRIALS, ChoiceParameter, FloatParameter, Parameter
from foldwise.schemas.splits import Split
from foldwise.schemas.tunings import TuningRequest

MAX_FITS = 2_000_000
MAX_OUTER_FOLDS = 100


def plan_of(request: TuningRequest) -> Plan:
    direction = CATALOGUE[request.metric].direction
    assert direction is not None
    return make_plan(request.space, request.search, direction, request.seed)


def check(request: TuningRequest, dataset: Dataset, inputs: Inputs) -> Checked[TuningRequest]:
    """The model is not settled, since a default such as its solver may not suit every trial."""
    design = columns_of(request.split) | columns_of(request.outer_split, "outer_split")
    problem = check_problem(request, dataset, inputs, tasks_of(request.model, request.rebalance), design)
    problem.rebalance(request.rebalance)
    split, splitter = problem.split(request.split)
    problem.objective(request.metric, split)
    plan = plan_of(request)
    problem.model(request.model)
    for name, parameter in request.space.items():
        require_parameter(request.model, name, f"space.{name}")
        for value in _telling_values(parameter):
            model = with_parameters(request.model, {name: value}, f"space.{name}")
            if isinstance(parameter, ChoiceParameter) and name in ("criterion", "strategy"):
                problem.model(model)
    outer_split, n_searches = _check_outer(request.outer_split, split, problem) if request.outer_split else (None, 0)
    n_fits = plan.most_trials * splitter.n_folds(problem.sample) * (n_searches + 1)
    if plan.most_trials > MAX_TRIALS or n_fits > MAX_FITS:
        message = (
            f"This tuning has up to {plan.most_trials:,} trials and {n_fits:,} fits; the limits are {MAX_TRIALS:,} "
            f"and {MAX_FITS:,}. Use fewer trials or folds."
        )
        raise InvalidInputError("run_too_large", message, "search")
    return problem.done(split=split, outer_split=outer_split, search=with_defaults(request.search, plan))


def _telling_values(parameter: Parameter) -> list[Cell]:
    """If the model takes these, it takes all that the parameter has."""
    if isinstance(parameter, ChoiceParameter):
        return parameter.values
    low, high = parameter.low, parameter.high
    if not isinstance(parameter, FloatParameter) or low == high:
        return [low, high]
    between = low + (high - low) / 2**0.5 if parameter.step is None or parameter.log else low + parameter.step
    return [low, high, min(between, high)]


def _check_outer(outer: Split, inner: Split, problem: Checking[TuningRequest]) -> tuple[Split, int]:
    with located("outer_"):
        if outer.kind == "leave_one_out":
            raise refuse("kind", "A whole search for each row costs too much. Use `kfold`.")
        if (group_by := getattr(inner, "group_by", None)) and getattr(outer, "group_by", group_by) is None:
            raise refuse(
                "group_by", "`split` keeps groups together, so the honest score must too. Set `group_by` here."
            )
        outer, splitter, notices = check_split(outer, problem.frame, problem.sample, MAX_OUTER_FOLDS)
    problem.notices += notices
    n_folds = splitter.n_folds(problem.sample)
    for fold in splitter.make_folds(problem.sample, range(n_folds)):
        try:
            check_split(inner, problem.frame, fold.train)
        except InvalidInputError as error:
            message = f"Within the training rows of outer fold {fold.fold + 1}: {error.message}"
            raise InvalidInputError(error.code, message, error.location) from None
    return outer, n_folds

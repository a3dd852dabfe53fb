"""Some runs side by side, with a paired test of each two that allow one."""

from collections.abc import Sequence
from itertools import combinations

from foldwise.errors import FoldwiseError, InvalidInputError
from foldwise.processes.allowance import spend
from foldwise.reports.listing import Entry, metrics_of
from foldwise.reports.names import metric_name
from foldwise.reports.side_by_side import SideBySide, label_runs
from foldwise.runs.pairing import Tested, is_by_position, obstacle, pair_runs
from foldwise.schemas.cross_validations import CrossValidationRequest
from foldwise.schemas.evaluations import EvaluationRequest
from foldwise.schemas.reports import Seeded
from foldwise.scoring.pairs import Contest, adjust_together
from foldwise.services.browsing import as_entries, run_files
from foldwise.services.datasets import get_dataset
from foldwise.services.inputs import RequestInputs
from foldwise.services.project import Project
from foldwise.services.runs import get_run
from foldwise.services.stored_inputs import reading_content
from foldwise.tables.parquet_files import from_parquet

MOST_RUNS = 8
_SECONDS_A_CELL, _SECONDS_A_ROW_RESAMPLED, _SECONDS_A_FOLD, _SECONDS_TO_DRAW = 3e-7, 3e-8, 1e-3, 0.06
_CHOSEN = "chose its model by these very rows, which would flatter it in a test. Test that model on other rows"
_UNTESTABLE = {
    "fit": "was scored on the rows that it learnt from. Cross-validate it",
    "tuning": _CHOSEN,
    "selection": _CHOSEN,
    "comparison": "has several candidates, which its own report tests",
}


def set_side_by_side(project: Project, run_ids: Sequence[str], metric: str | None, margin: float) -> SideBySide:
    """A metric that none of them has gives way to the leading one."""
    run_ids = list(dict.fromkeys(run_ids))
    if not 2 <= len(run_ids) <= MOST_RUNS:
        message = f"Tick from 2 to {MOST_RUNS} runs to see them side by side. You ticked {len(run_ids):,}."
        raise InvalidInputError("invalid_request", message, "run")
    entries = as_entries(project, [get_run(project, run_id) for run_id in run_ids])
    names = metrics_of(entries)
    shown = SideBySide(label_runs(entries), metric if metric in names else next(iter(names), None), margin)
    spend(_SECONDS_TO_DRAW)
    if shown.metric is not None:
        _add_tests(project, shown, shown.metric)
    return shown


def _add_tests(project: Project, shown: SideBySide, name: str) -> None:
    tested = {}
    for label, entry in shown.runs.items():
        if isinstance(read := _read(project, entry, name), Tested):
            tested[label] = read
        else:
            shown.untested.append(f"Run {label[0]} {read}.")
    # All pairs are judged at one confidence, which is the highest that any of the runs asked for.
    strictest = max(
        (own.request for own in tested.values()), key=lambda own: own.intervals.confidence, default=Seeded()
    )
    shown.confidence = strictest.intervals.confidence
    for (label, a), (other, b) in combinations(tested.items(), 2):
        if why := obstacle(a, b):
            shown.untested.append(f"Runs {label[0]} and {other[0]} {why}.")
            continue
        metric = shown.runs[label].metric(name)
        assert metric is not None
        assert metric.direction is not None
        n_folds = 0 if a.folds is None else int(a.folds.max()) + 1
        spend(_SECONDS_A_ROW_RESAMPLED * len(a.rows) * strictest.intervals.resamples + _SECONDS_A_FOLD * n_folds)
        contest = Contest(label, other, name, metric.direction, shown.margin)
        shown.pairs.append(pair_runs(contest, metric, a, b, strictest))
        shown.is_by_position |= is_by_position(a, b)
    adjust_together(shown.pairs)


def _read(project: Project, entry: Entry, name: str) -> Tested | str:
    """Its predictions, or why it cannot be tested in this metric."""
    run, request, metric = entry.run, entry.request, entry.metric(name)
    if run.status != "succeeded":
        return "has no result" if run.finished_at else "has no result yet"
    if not isinstance(request, EvaluationRequest | CrossValidationRequest) or run.kind in _UNTESTABLE:
        return _UNTESTABLE.get(run.kind, "is neither an evaluation nor a cross-validation, so it has no paired test")
    if metric is None or name not in entry.metrics:
        return f"has no {metric_name(name)}"
    if metric.direction is None:
        return f"is not tested in {metric_name(name)}, of which neither more nor less is better"
    if not metric.has_interval or request.intervals.method == "none":
        return f"has no interval for {metric_name(name)}, so there is nothing to test by"
    if entry.table is None:
        return "cannot be tested, since its table has been deleted"
    try:
        dataset = get_dataset(project, request.dataset_id)
        inputs = RequestInputs(project, n_rows=dataset.n_rows)
        if isinstance(request, EvaluationRequest):
            return Tested.of_evaluation(request, dataset, inputs)
        spend(_SECONDS_A_CELL * dataset.n_rows * getattr(request.split, "repeats", 1) * (len(request.labels or ()) + 5))
        files = run_files(project, run.id)
        with reading_content("run", run.id):
            predicted, folds = (from_parquet(project.store.blobs.open(files[own])) for own in ("predictions", "folds"))
        return Tested.of_cross_validation(request, dataset, inputs, predicted, folds)
    except FoldwiseError as error:
        if error.code == "model_not_found":
            return "cannot be tested, since its model has been deleted"
        return f"cannot be tested. {error.message.removesuffix('.')}"

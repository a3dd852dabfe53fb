"""The commands that judge predictions."""

from typing import Annotated

import typer

from foldwise.cli.command import EXIT_CODES
from foldwise.cli.flags import Flags, UsageError
from foldwise.cli.options import Common, Data, Files, Making, Metric, Output, Rows, Source, Texts
from foldwise.cli.running import run
from foldwise.cli.shorthand import Spec, read_candidates, read_requirement, read_specs
from foldwise.cli.terminal import say, show_json

Requirements = Annotated[
    Texts, typer.Option("--require", metavar="BOUND", help="Such as 'roc_auc>=0.9' or 'mae<=2.5'. Repeatable.")
]
Candidates = Annotated[
    Texts,
    typer.Option(
        "--candidate",
        metavar="[NAME:]FIELDS",
        help="Such as new:scores=COLUMN, predicted=COLUMN or a model's id. Give two or more; the first is judged.",
    ),
]
Criteria = Annotated[
    Texts,
    typer.Option("--criterion", metavar="METRIC[:FIELDS]", help="Such as accuracy or roc_auc:margin=0.01. Repeatable."),
]


def score(
    flags: Flags,
    data: Data,
    common: Common,
    source: Source,
    rows: Rows,
    files: Files,
    output: Making,
    requirements: Requirements = None,
) -> None:
    """Score columns of predictions, or a stored model."""
    fields = common.fields() | rows.fields() | _evaluation(source, requirements)
    run("evaluate", data, fields, flags, files.reading(), output, files.destination())


def compare(
    flags: Flags,
    data: Data,
    common: Common,
    rows: Rows,
    files: Files,
    output: Making,
    candidates: Candidates = None,
    criteria: Criteria = None,
    requirements: Requirements = None,
) -> None:
    """Test whether one candidate's predictions are better than the others'."""
    fields = common.fields() | rows.fields() | _comparison(candidates, criteria, requirements)
    run("compare", data, fields, flags, files.reading(), output, files.destination())


def gate(
    flags: Flags,
    data: Data,
    common: Common,
    source: Source,
    rows: Rows,
    files: Files,
    output: Making,
    requirements: Requirements = None,
    candidates: Candidates = None,
    criteria: Criteria = None,
) -> None:
    """Judge a release, by --require as `score` does, by --criterion as `compare` does, or by both.

    Exits with 0 for pass, 1 for fail, 2 for an error and 3 for inconclusive.
    """
    is_comparison = bool(candidates or criteria)
    if is_comparison and source.fields():
        flag = "--" + next(iter(source.fields())).replace("_", "-")
        raise UsageError(f"A gate judges {flag} or the first --candidate. Run two gates, or give only candidates.")
    if not (is_comparison or requirements):
        raise UsageError("There is nothing to judge. Add --require 'roc_auc>=0.9', or --candidate and --criterion.")
    fields = _comparison(candidates, criteria, requirements) if is_comparison else _evaluation(source, requirements)
    method = "compare" if is_comparison else "evaluate"
    verdict = run(
        method, data, common.fields() | rows.fields() | fields, flags, files.reading(), output, files.destination()
    )
    # A verdict that a newer service has added is no pass.
    raise typer.Exit(EXIT_CODES.get(str(verdict), EXIT_CODES["inconclusive"]))


def sample_size(
    flags: Flags,
    output: Output,
    run_id: Annotated[str, typer.Argument(metavar="ID", help="The run whose variance to go by.")],
    metric: Metric,
    difference: Annotated[float | None, typer.Option(help="To tell from zero, in the run's first pair.")] = None,
    half_width: Annotated[float | None, typer.Option(help="For the interval of its first candidate.")] = None,
    power: Annotated[float | None, typer.Option(help="The chance of finding --difference. By default 0.8.")] = None,
) -> None:
    """Estimate how many rows a difference or a narrower interval needs."""
    # Only now, so that `--help` is quick.
    from foldwise.cli.session import open_session

    with open_session(flags, output) as session:
        size = session.client.sample_size(
            run_id, metric=metric, difference=difference, half_width=half_width, power=power
        )
    if output.as_json:
        show_json(size.model_dump())
    else:
        aim = f"tell a difference of {difference:g} from zero" if difference else f"give an interval of ±{half_width:g}"
        say(f"About {size.n:,} {size.unit} in all, like those of this run, would {aim} in {metric}.")


def _evaluation(source: Source, requirements: Texts) -> Spec:
    if not source.fields():
        raise UsageError("Say where the predictions are: --predicted, --scores, --probabilities or --model-id.")
    return source.fields() | {"requirements": [read_requirement(text) for text in requirements or ()]}


def _comparison(candidates: Texts, criteria: Texts, requirements: Texts) -> Spec:
    if len(candidates or ()) < 2:
        raise UsageError("Give --candidate twice or more, as in --candidate new:scores=A --candidate old:scores=B.")
    if not criteria:
        raise UsageError("Say what to compare by, as in --criterion accuracy or --criterion roc_auc:margin=0.01.")
    return {
        "candidates": read_candidates(candidates),
        "criteria": read_specs(criteria, "--criterion", "metric"),
        "requirements": [read_requirement(text) for text in requirements or ()] or None,
    }

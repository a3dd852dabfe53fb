"""The commands that judge predictions."""

from typing import Annotated

import typer

from foldwise.cli.command import EXIT_CODES
from foldwise.cli.flags import Flags, UsageError
from foldwise.cli.options import Common, Data, Making, Reading, Rows, Source, Texts
from foldwise.cli.running import run
from foldwise.cli.shorthand import Spec, read_candidates, read_requirement, read_specs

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
    reading: Reading,
    output: Making,
    requirements: Requirements = None,
) -> None:
    """Score columns of predictions, or a stored model."""
    run("evaluate", data, common.fields() | rows.fields() | _evaluation(source, requirements), flags, reading, output)


def compare(
    flags: Flags,
    data: Data,
    common: Common,
    rows: Rows,
    reading: Reading,
    output: Making,
    candidates: Candidates = None,
    criteria: Criteria = None,
) -> None:
    """Test whether one candidate's predictions are better than the others'."""
    run("compare", data, common.fields() | rows.fields() | _comparison(candidates, criteria), flags, reading, output)


def gate(
    flags: Flags,
    data: Data,
    common: Common,
    source: Source,
    rows: Rows,
    reading: Reading,
    output: Making,
    requirements: Requirements = None,
    candidates: Candidates = None,
    criteria: Criteria = None,
) -> None:
    """Judge a release, by --require as `score` does or by --criterion as `compare` does.

    Exits with 0 for pass, 1 for fail, 2 for an error and 3 for inconclusive.
    """
    is_comparison = bool(candidates or criteria)
    if is_comparison and (requirements or source.fields()):
        raise UsageError("A gate judges one source by --require, or several --candidate by --criterion. Run two gates.")
    if not (is_comparison or requirements):
        raise UsageError("There is nothing to judge. Add --require 'roc_auc>=0.9', or --candidate and --criterion.")
    fields = _comparison(candidates, criteria) if is_comparison else _evaluation(source, requirements)
    method = "compare" if is_comparison else "evaluate"
    verdict = run(method, data, common.fields() | rows.fields() | fields, flags, reading, output)
    # A verdict that a newer service has added is no pass.
    raise typer.Exit(EXIT_CODES.get(str(verdict), EXIT_CODES["inconclusive"]))


def _evaluation(source: Source, requirements: Texts) -> Spec:
    if not source.fields():
        raise UsageError("Say where the predictions are: --predicted, --scores, --probabilities or --model-id.")
    return source.fields() | {"requirements": [read_requirement(text) for text in requirements or ()]}


def _comparison(candidates: Texts, criteria: Texts) -> Spec:
    if len(candidates or ()) < 2:
        raise UsageError("Give --candidate twice or more, as in --candidate new:scores=A --candidate old:scores=B.")
    if not criteria:
        raise UsageError("Say what to compare by, as in --criterion accuracy or --criterion roc_auc:margin=0.01.")
    return {"candidates": read_candidates(candidates), "criteria": read_specs(criteria, "--criterion", "metric")}

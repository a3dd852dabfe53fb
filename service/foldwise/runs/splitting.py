"""A request's `split`: checked, and turned into the core's Splitter."""

from foldwise.core.resampling.sample import Sample
from foldwise.core.resampling.splits import Holdout, KFold, Splitter
from foldwise.errors import InvalidInputError, Notice
from foldwise.runs.problem import check_size
from foldwise.schemas.splits import KFoldSplit, Split

MAX_FOLDS = 10_000
_SPLITTERS = {"kfold": KFold, "holdout": Holdout}


def make_splitter(split: Split) -> Splitter:
    splitter: Splitter = _SPLITTERS[split.kind](**split.model_dump(exclude={"kind"}))
    return splitter


def check_split(split: Split | None, sample: Sample) -> tuple[Split, list[Notice]]:
    """The split with its defaults."""
    split = split or KFoldSplit(kind="kfold")
    has_classes = sample.table.n_classes > 0
    if split.stratify and not has_classes:
        message = "Only classes can be stratified, and this target is a quantity. Leave `stratify` out."
        raise InvalidInputError("invalid_split", message, "split.stratify")
    split = split.model_copy(update={"stratify": has_classes if split.stratify is None else split.stratify})
    splitter = make_splitter(split)
    notices = splitter.check(sample)
    if splitter.folds * splitter.repeats > MAX_FOLDS:
        message = (
            f"This split has {splitter.folds * splitter.repeats:,} folds in all, and the limit is "
            f"{MAX_FOLDS:,}. Use fewer folds or repeats."
        )
        raise InvalidInputError("run_too_large", message, "split")
    check_size(len(sample) * splitter.repeats, sample.table.n_classes, "split.repeats")
    return split, notices

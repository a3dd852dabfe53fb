"""Settles a problem's classes from every place that names one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.labels import Categories, RawLabel, likeness, sort_labels, spell
from foldwise.errors import InvalidInputError
from foldwise.wording import quote, quote_all, suggest

MAX_CLASSES = 1000

_DIGIT_OF = {"false": "0", "true": "1"}
_FRACTION = r"-?[0-9]*(\.[0-9]+|(\.[0-9]+)?e-[0-9]+)"
_SELF_EVIDENT_PAIRS = (("0", "1"), ("false", "true"))


@dataclass(frozen=True)
class ClassSet:
    labels: tuple[str, ...]
    positive: int | None = None
    ordinal: bool = False
    positive_was_guessed: bool = False

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.labels[self.positive]

    def index(self, label: RawLabel, location: str) -> int:
        for spelling in _spellings(spell(label), self.labels):
            if spelling in self.labels:
                return self.labels.index(spelling)
        raise InvalidInputError(
            "unknown_label",
            f"{quote(spell(label))} is not one of the classes. {suggest(spell(label), self.labels)} "
            "To add a class that no row has, list it in `labels`.",
            location,
        )

    def encode(self, column: Categories, location: str) -> Ints:
        if column.levels == self.labels:
            return column.codes
        return np.array([self.index(level, location) for level in column.levels], dtype=np.intp)[column.codes]

    def require_positive(self, because: str) -> int:
        if self.positive is None or self.positive_was_guessed:
            raise InvalidInputError(
                "positive_required", f"Set `positive` to one of {quote_all(self.labels)}: {because}.", "positive"
            )
        return self.positive


def settle_classes(
    actual: Categories,
    weights: Floats,
    *,
    predicted: Sequence[str] = (),
    declared: Sequence[RawLabel] | None = None,
    positive: RawLabel | None = None,
    ordinal: bool = False,
) -> ClassSet:
    """`predicted` holds the labels on the predictions' side: decisions, probability columns, a model's."""
    if declared is None:
        labels = _discover_labels(actual.levels, predicted, positive)
    else:
        labels = _check_declared(declared)
    if len(labels) > MAX_CLASSES:
        raise InvalidInputError(
            "too_many_classes",
            f"There are {len(labels):,} distinct labels, such as {quote_all(labels, 3)}; the limit is "
            f"{MAX_CLASSES:,}. If they are quantities or scores, treat them as numbers.",
        )
    if ordinal and declared is None and not _are_consecutive(labels):
        raise InvalidInputError(
            "labels_required", "`ordinal` needs `labels`, listed from the lowest to the highest.", "labels"
        )
    classes = ClassSet(labels)
    codes = classes.encode(actual, "labels")
    if positive is not None:
        return ClassSet(labels, classes.index(positive, "positive"), ordinal)
    for no, yes in _SELF_EVIDENT_PAIRS:
        if labels in ((no, yes), (yes, no)):
            return ClassSet(labels, labels.index(yes), ordinal)
    if len(labels) != 2:
        return ClassSet(labels, None, ordinal)
    support = dict(zip(labels, np.bincount(codes, weights, 2), strict=True))
    rarer = min(reversed(sort_labels(labels)), key=support.__getitem__)
    return ClassSet(labels, labels.index(rarer), ordinal, positive_was_guessed=True)


def _are_consecutive(labels: Sequence[str]) -> bool:
    """Whole numbers with no gap are a scale as they stand."""
    return all(re.fullmatch("-?[0-9]{1,15}", label) for label in labels) and int(labels[-1]) - int(labels[0]) < len(
        labels
    )


def _spellings(label: str, others: Sequence[str]) -> tuple[str, ...]:
    """A boolean and its digit are one label where the other labels are those of a yes or a no."""
    for word, digit in _DIGIT_OF.items():
        if label in (word, digit) and {*others} <= {*_DIGIT_OF, *_DIGIT_OF.values()}:
            return label, word, digit
    return (label,)


def _merge_booleans(labels: set[str]) -> set[str]:
    digits = set(_DIGIT_OF.values())
    if labels & digits and labels <= digits | set(_DIGIT_OF):
        return {_DIGIT_OF.get(label, label) for label in labels}
    return labels


def _check_declared(declared: Sequence[RawLabel]) -> tuple[str, ...]:
    labels = tuple(spell(label) for label in declared)
    if len(_merge_booleans(set(labels))) < len(labels):
        raise InvalidInputError(
            "duplicate_label", f"`labels` names a class twice: {quote_all(labels)}. List each once.", "labels"
        )
    return labels


def _discover_labels(actual: Sequence[str], predicted: Sequence[str], positive: RawLabel | None) -> tuple[str, ...]:
    labels = _merge_booleans({*actual, *predicted})
    if predicted and labels == {*actual, *predicted} and len(labels) <= MAX_CLASSES:
        _refuse_mismatch(actual, predicted)
    if len(labels) == 1:
        (only,) = labels
        if positive is not None and likeness(spell(positive)) != likeness(only):
            labels = _merge_booleans({only, spell(positive)})
        else:
            labels = next(({*pair} for pair in _SELF_EVIDENT_PAIRS if only in pair), labels)
    return sort_labels(labels)


def _refuse_mismatch(actual: Sequence[str], predicted: Sequence[str]) -> None:
    """Two spellings of one class would score as two classes, and every such row as an error."""
    fix = (
        "Spell them alike (`strip_suffix` takes an ending off when you upload) or, if they are different classes, "
        "list them all in `labels`."
    )
    for side, other in ((predicted, actual), (actual, predicted)):
        known = set(other)
        lookalikes = {likeness(label): label for label in other}
        for label in side:
            if label not in known and likeness(label) in lookalikes:
                raise InvalidInputError(
                    "label_mismatch",
                    f"The actual and the predicted labels spell one class in two ways: {quote(label)} "
                    f"and {quote(lookalikes[likeness(label)])}. {fix}",
                )
    fractions = [[label for label in side if re.fullmatch(_FRACTION, label)] for side in (actual, predicted)]
    if fractions[1] and not fractions[0]:
        raise InvalidInputError(
            "label_mismatch",
            f"The predicted labels include fractions ({quote_all(fractions[1], 3)}), and the actual ones do not. "
            "Probabilities of the positive class belong in `scores`; if they are classes, list them in `labels`.",
        )
    if predicted and not {*actual} & {*predicted} and len(actual) + len(predicted) > 2:
        raise InvalidInputError(
            "label_mismatch",
            f"The actual labels ({quote_all(actual)}) and the predicted ones ({quote_all(predicted)}) "
            f"have none in common. {fix}",
        )

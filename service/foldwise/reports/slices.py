"""Slices, as evaluations and comparisons name them."""

from collections.abc import Sequence

from foldwise.reports.text import shorten
from foldwise.schemas.evaluations import Slice
from foldwise.schemas.pairs import Verdict
from foldwise.wording import count, join_some


def slice_name(own: Slice) -> str:
    return f"{own.column} is missing" if own.value is None else f"{own.column} = {own.value}"


def slice_remarks(verdicts: Sequence[tuple[Slice, Verdict | None]]) -> list[str]:
    remarks = []
    for verdict, words in (("fail", "Failed"), ("inconclusive", "Inconclusive")):
        if names := [shorten(slice_name(own), 30) for own, found in verdicts if found == verdict]:
            remarks.append(f"{words} in {len(names):,} of {count(len(verdicts), 'slice')}: {join_some(names, 4)}.")
    return remarks or ["Every slice passes."] * bool(verdicts)

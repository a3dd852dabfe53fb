"""Rewrites a design so that its Gram matrices, which square every weakness, keep their digits."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Flags, Floats
from foldwise.core.features.design import Design
from foldwise.core.models.glm.rank import WEAK, is_redundant, rounding_of

# A penalty of this share of a column's squared length leaves enough digits by itself.
FIRM_PENALTY = 1e-8
FEWEST_SPARED = 10_000
# One row in so many is looked at first.
GLANCE = 32


@dataclass(frozen=True, eq=False)
class Basis:
    """`design` is the original times `to_terms`. The columns that are not `free` are redundant."""

    design: Design
    to_terms: Floats
    free: Flags


def find_basis(design: Design, mass: Floats, penalties: Floats, offsets: Floats, kept: Flags | None = None) -> Basis:
    """A Cholesky factorisation in which each weak column is measured again, on the rows themselves.

    It is then either dropped, or replaced by what the columns before it leave of it. `kept` says which columns stay,
    where that is known already. If not, `mass` must be the one that the columns were standardised under.
    """
    given, (design, to_terms) = design, _about_medians(design)
    if kept is None and design is given and _is_plainly_firm(design, mass, penalties, offsets):
        return Basis(design, to_terms, np.ones(design.n_terms, dtype=bool))
    gram = design.gram(mass) + np.diag(penalties)
    lengths = np.sqrt(np.diag(gram))
    rounding = rounding_of(lengths, offsets)
    factor, free = np.eye(len(gram)), np.zeros(len(gram), dtype=bool)
    most = len(gram) if penalties.any() else len(design)

    def measure(combination: Floats) -> tuple[Floats, Floats]:
        """Its values, and its product with every column."""
        values = design.times(combination[:, None])
        products = design.transposed_times(values * mass[:, None])[:, 0]
        return values[:, 0], products + (penalties * (to_terms @ combination)) @ to_terms

    for column, length in enumerate(lengths):
        if free.sum() == most:
            break
        if kept is not None and not kept[column]:
            factor[column, :column] = 0
            continue
        rest = gram[column:, column] - factor[column:, :column] @ factor[column, :column]
        is_held = penalties[column] > FIRM_PENALTY * length**2
        if not is_held and rest[0] <= max(WEAK * length, rounding[column]) ** 2:
            factor[column, :column] = 0
            combination = np.eye(1, len(gram), column)[0]
            values, products = measure(combination)
            for _ in range(2):
                combination[:column] -= linalg.cho_solve((factor[:column, :column], True), (products * free)[:column])
                values, products = measure(combination)
            terms = to_terms @ combination
            leftover = mass @ values**2 + penalties @ terms**2
            if kept is None and is_redundant(np.sqrt(leftover), length, terms, rounding):
                continue
            design, to_terms[:, column] = design.with_term(column, values), terms
            rest = np.append(leftover, products[column + 1 :])
        free[column] = True
        factor[column:, column] = rest / np.sqrt(rest[0])
    return Basis(design, to_terms, free)


def _is_plainly_firm(design: Design, mass: Floats, penalties: Floats, offsets: Floats) -> bool:
    """Whether a few of many rows show that no column is weak. More rows can only leave more of a column.

    With an intercept the columns are standardised or are indicators, so the mass bounds their squared lengths.
    """
    if len(design) < GLANCE * FEWEST_SPARED or not design.has_intercept:
        return False
    some, lengths = slice(None, None, GLANCE), np.sqrt(mass.sum() + penalties)
    factor, fault = linalg.lapack.dpotrf(design.take(some).gram(mass[some]) + np.diag(penalties))
    return not fault and bool((factor.diagonal() > np.maximum(WEAK * lengths, rounding_of(lengths, offsets))).all())


def _about_medians(design: Design) -> tuple[Design, Floats]:
    """An outlier drags the mean so far that, on the other rows, the column would pass for the intercept."""
    if not design.has_intercept:
        return design, np.eye(design.n_terms)
    lows, medians, highs = np.quantile(design.dense[:: max(len(design) // 1000, 1), 1:], [0.25, 0.5, 0.75], axis=0)
    to_terms = np.eye(design.n_terms)
    # A large design is spared the copy where no column's mean is far from its bulk.
    if len(design) >= FEWEST_SPARED and (np.abs(medians) <= highs - lows).all():
        return design, to_terms
    medians = np.append(0, medians)
    to_terms[0, design.dense_terms] -= medians
    return replace(design, dense=design.dense - medians), to_terms

"""A design matrix that keeps categories as codes, never as dense columns of zeros and ones."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.features import design_kernels


@dataclass(frozen=True, eq=False)
class Design:
    """`dense` holds the terms `dense_terms`, any intercept first. `indicators` holds, for each row and
    categorical feature, the one term that is 1, or -1 at the reference level."""

    n_terms: int
    dense: Floats
    dense_terms: Ints
    indicators: Ints
    has_intercept: bool

    def __len__(self) -> int:
        return len(self.dense)

    def times(self, coefficients: Floats) -> Floats:
        """X B"""
        product = np.zeros((len(self), coefficients.shape[1]))
        design_kernels.multiply(
            self.dense, self.dense_terms, self.indicators, np.ascontiguousarray(coefficients), product
        )
        return product

    def transposed_times(self, values: Floats) -> Floats:
        """X' V"""
        product = np.zeros((self.n_terms, values.shape[1]))
        product[self.dense_terms] = self.dense.T @ values
        design_kernels.add_by_indicator(self.indicators, np.ascontiguousarray(values), product)
        return product

    def gram(self, weights: Floats) -> Floats:
        """X' diag(weights) X"""
        weighted = self.dense * weights[:, None]
        with_dense = self.transposed_times(weighted)
        pairs = np.zeros((self.n_terms, self.n_terms))
        design_kernels.count_pairs(self.indicators, np.ascontiguousarray(weights), pairs)
        gram = pairs + np.tril(pairs, -1).T
        gram[:, self.dense_terms] = with_dense
        gram[self.dense_terms] = with_dense.T
        return gram

    def with_term(self, term: int, values: Floats) -> "Design":
        """With other values in one column of X."""
        others = self.dense_terms != term
        return Design(
            self.n_terms,
            np.ascontiguousarray(np.column_stack([self.dense[:, others], values])),
            np.append(self.dense_terms[others], term),
            np.where(self.indicators == term, -1, self.indicators),
            self.has_intercept,
        )

    def fill(self, rows: slice, block: Floats) -> None:
        """Write these rows of X into a block of zeros."""
        block[:, self.dense_terms] = self.dense[rows]
        indicators = self.indicators[rows]
        row, feature = np.nonzero(indicators >= 0)
        block[row, indicators[row, feature]] = 1

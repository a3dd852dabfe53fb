"""The one thing that models are fitted on."""

from dataclasses import dataclass, field, replace

import numpy as np

from foldwise.core.arrays import Floats, Ints, are_equal
from foldwise.core.labels import Categories
from foldwise.core.lazy import cached_property
from foldwise.core.seeds import Seed
from foldwise.core.table import Table

LEAST_MASS = 1e-100
# Copies are listed one by one up to so many in all, or so many a row.
MOST_LISTED, MOST_LISTED_A_ROW = 250_000, 10


@dataclass(frozen=True, eq=False)
class Sample:
    """A view of a table: a fold's training rows, a bootstrap replicate, or all of it.

    Whatever is learnt (means, scales, known levels, thresholds) comes from `rows` alone.
    `rows` ascend without repeats. `counts` are the copies of each, from frequencies or from resampling, and leaf
    sizes go by them. `weights` are the user's, and relative. Both are positive.
    Whatever is random in a fit draws on `seed`.
    """

    table: Table
    rows: Ints
    counts: Ints
    weights: Floats
    seed: Seed = field(default_factory=Seed)

    @classmethod
    def of(cls, table: Table, weights: Floats | None = None, counts: Ints | None = None) -> "Sample":
        """Every row of the table, by default once, but for those of weight zero."""
        weights = np.ones(table.n_rows) if weights is None else weights
        rows = np.flatnonzero(weights)
        return cls(table, rows, np.ones(len(rows), dtype=np.int64) if counts is None else counts[rows], weights[rows])

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Ints) -> "Sample":
        # Values that are all alike need no gathering.
        some = slice(len(positions))
        counts = self.counts[some if self.is_plain else positions]
        weights = self.weights[positions if self.is_weighted else some]
        return Sample(self.table, self._rows_at(positions), counts, weights, self.seed)

    def with_counts(self, counts: Ints) -> "Sample":
        """With this many copies of each of its rows, which may be none."""
        (drawn,) = (counts > 0).nonzero()
        weights = self.weights[drawn if self.is_weighted else slice(len(drawn))]
        return Sample(self.table, self._rows_at(drawn), counts[drawn], weights, self.seed)

    def _rows_at(self, positions: Ints) -> Ints:
        return positions if self.has_every_row else self.rows[positions]

    def with_features(self, names: tuple[str, ...]) -> "Sample":
        return replace(self, table=self.table.select(names))

    def reseeded(self) -> "Sample":
        """With a seed that follows from its place, for a resampling within a resampling."""
        return replace(self, seed=Seed(int(self.seed.stream("within").integers(2**63))))

    def at(self, **place: int) -> "Sample":
        """With the seed of this run, repeat, fold or replicate."""
        return replace(self, seed=replace(self.seed, **place))

    @property
    def size(self) -> int:
        """Its rows, copies included."""
        return int(self.counts.sum())

    @property
    def has_few_copies(self) -> bool:
        """Whether a list of every copy would cost about what the rows do."""
        return self.size <= max(MOST_LISTED, MOST_LISTED_A_ROW * len(self))

    @property
    def has_every_row(self) -> bool:
        return len(self.rows) == self.table.n_rows

    @cached_property
    def is_weighted(self) -> bool:
        return not are_equal(self.weights)

    @cached_property
    def is_plain(self) -> bool:
        """Whether each row is there once, and all weigh the same."""
        return not self.is_weighted and self.size == len(self)

    @cached_property
    def mass(self) -> Floats:
        """How much each row matters in a fit, on a scale where sums of squares neither overflow nor vanish."""
        if not self.is_weighted:
            return self.counts.astype(np.float64)
        relative = np.ldexp(self.weights, 1 - np.frexp(self.weights.max())[1])
        return np.asarray(self.counts * np.maximum(relative, LEAST_MASS))

    @property
    def numbers(self) -> Floats:
        assert not isinstance(self.table.target, Categories)
        return self.table.target[self.rows]

    @property
    def class_codes(self) -> Ints:
        assert isinstance(self.table.target, Categories)
        return self.table.target.codes[self.rows]

    @property
    def labels(self) -> tuple[str, ...]:
        assert isinstance(self.table.target, Categories)
        return self.table.target.levels


@dataclass(frozen=True, eq=False)
class Related:
    """Samples of one whole, whose fits may share work: the training rows of folds, or bootstrap replicates.

    Of folds, `part_of` has for each row of the whole the one sample that lacks it, or their number if none does.
    """

    whole: Sample
    samples: list[Sample]
    part_of: Ints | None = None

    @classmethod
    def alone(cls, sample: Sample) -> "Related":
        return cls(sample, [sample], np.ones(len(sample), dtype=np.int64))

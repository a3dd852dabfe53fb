"""What the kernels of a tree pass among themselves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Flags, Floats, Ints

GINI, ENTROPY, MSE = range(3)

# Columns of `links`. The right child follows the left. A numeric split lies between the codes BELOW and ABOVE; a
# categorical one sends left the codes from BELOW up to ABOVE in the pool. START and END bound its rows in every list.
# CONSTANT has a bit for each of the first features that is known to have one value in the node.
LEFT, FEATURE, BELOW, ABOVE, MISSING_LEFT, START, END, DEPTH, HISTOGRAM, CONSTANT = range(10)
N_LINKS, N_FLAGGED = 10, 63
LEAF = NO_HISTOGRAM = -1

# Columns of a node's totals and of a bin: the count, the weight, and one sum a class. A numeric target has one sum: in
# a bin, of weight × (target - the node's mean); in the totals, that mean.
COUNT, WEIGHT, SUMS = range(3)

LOW_HALF = (1 << 32) - 1

# Gains closer than this share of the node's size are tied, and the first stands.
TIE = 1e-12


class Rows(NamedTuple):
    """By row of the table. A row's `pull` is its part in the first sum."""

    counts: Floats
    mass: Floats
    pull: Floats
    classes: Ints
    # Of two classes that are counted rather than weighed: a row's count, in the high half for the second class.
    # Otherwise it is empty.
    pairs: Ints
    # Whether every count and mass is 1, so that neither need be read.
    are_single: bool


class Node(NamedTuple):
    """What the search for a split knows of its node."""

    total: Floats
    criterion: int
    min_leaf: int
    tie: float
    # Squared error, and Gini of two classes, follow from the first sum alone, less `centre` × the weight.
    has_one_sum: bool
    centre: float
    # Otherwise, the merit of not splitting.
    own_merit: float


class Bins(NamedTuple):
    """Room for one feature's bins at a node, one a code that occurs, ascending."""

    sums: Floats
    codes: Ints
    order: Ints
    shares: Floats
    left: Floats
    # The categories of the best split so far.
    chosen: Ints


class Spare(NamedTuple):
    """Room for what a node works out for each of its rows. The last two are by row of the table."""

    rows: Ints
    carried: Floats
    flags: Flags
    marks: Flags
    # All clear between uses.
    bits: NDArray[np.uint8]


class Columns(NamedTuple):
    """A table's rank codes. `places` has each feature's list, or its place among those without."""

    codes: Ints
    narrow: NDArray[np.uint8]
    sizes: Ints
    categorical: Flags
    has_list: Flags
    places: Ints

"""What the kernels of a tree pass among themselves."""

from typing import NamedTuple

from foldwise.core.arrays import Flags, Floats, Ints

GINI, ENTROPY, MSE = range(3)

# Columns of `links`. The right child follows the left. A numeric split lies between the codes BELOW and ABOVE; a
# categorical one sends left the codes from BELOW up to ABOVE in the pool. START and END bound its rows in every list.
LEFT, FEATURE, BELOW, ABOVE, MISSING_LEFT, START, END, DEPTH, HISTOGRAM = range(9)
N_LINKS = 9
LEAF = NO_HISTOGRAM = -1

# Columns of a node's totals and of a bin: the count, the weight, and one sum a class. A numeric target has one sum: in
# a bin, of weight × (target - the node's mean); in the totals, that mean.
COUNT, WEIGHT, SUMS = range(3)

# Gains closer than this share of the node's size are tied, and the first stands.
TIE = 1e-12


class Rows(NamedTuple):
    """By row of the table. A row's `pull` is its part in the first sum."""

    counts: Floats
    mass: Floats
    pull: Floats
    classes: Ints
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


class Columns(NamedTuple):
    """A table's rank codes. `places` has each feature's list, or its place among those without."""

    codes: Ints
    sizes: Ints
    categorical: Flags
    has_list: Flags
    places: Ints

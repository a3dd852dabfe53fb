"""Named parameters, and the points that they span."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.lazy import cached_property
from foldwise.core.search.dimensions import Countable, Dimension, Value

# One coordinate for each parameter, in the space's order. Two candidates are the same when their points are.
Point = tuple[float, ...]

_DRAWS = 32


@dataclass(frozen=True, eq=False)
class Space:
    dimensions: Mapping[str, Dimension]

    def __len__(self) -> int:
        return len(self.dimensions)

    @cached_property
    def size(self) -> int | None:
        """The number of points, or None where a parameter is continuous."""
        return math.prod(each.size for each in self._countable) if len(self._countable) == len(self) else None

    def at_most(self, trials: int) -> int:
        return trials if self.size is None else min(trials, self.size)

    def params(self, point: Point) -> dict[str, Value]:
        return {name: each.value(at) for (name, each), at in zip(self.dimensions.items(), point, strict=True)}

    def point_at(self, place: int) -> Point:
        """Of a finite space, in the order in which the last parameter changes fastest."""
        indices = []
        for dimension in reversed(self._countable):
            place, index = divmod(place, dimension.size)
            indices.append(index)
        return tuple(reversed(indices))

    def neighbors(self, point: Point) -> list[Point]:
        """The points of a finite space that differ from this one by one step of one parameter."""
        return [
            (*point[:axis], index, *point[axis + 1 :])
            for axis, dimension in enumerate(self._countable)
            for index in dimension.neighbors(int(point[axis]))
        ]

    def to_shares(self, points: Sequence[Point] | Floats) -> Floats:
        columns = np.asarray(points, dtype=np.float64).reshape(-1, len(self)).T
        return np.column_stack([each.to_shares(c) for each, c in zip(self.dimensions.values(), columns, strict=True)])

    def from_shares(self, shares: Floats) -> Floats:
        """A point for each row."""
        columns = zip(self.dimensions.values(), shares.T, strict=True)
        return np.column_stack([each.from_shares(column) for each, column in columns])

    def draw(self, random: np.random.Generator, taken: Container[Point]) -> Point:
        """A random point that is not taken. There must be one."""
        while True:
            for row in self.from_shares(random.random((_DRAWS, len(self)))).tolist():
                if tuple(row) not in taken:
                    return tuple(row)
            if self.size is not None:
                return self._find_free(random, taken, self.size)

    def _find_free(self, random: np.random.Generator, taken: Container[Point], size: int) -> Point:
        """In a space that is nearly used up. A stride with no factor of `size` comes to every place."""
        place, stride = (int(random.random() * size) for _ in range(2))
        while math.gcd(stride, size) != 1:
            stride += 1
        while (point := self.point_at(place)) in taken:
            place = (place + stride) % size
        return point

    @cached_property
    def _countable(self) -> list[Countable]:
        return [each for each in self.dimensions.values() if isinstance(each, Countable)]

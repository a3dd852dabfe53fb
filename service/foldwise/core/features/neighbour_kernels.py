"""A search for nearest rows that needs no matrix of distances."""

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only


@kernel(
    f"void({read_only('float64', 2)}, {read_only('int64', 2)}, {read_only('float64')}, {read_only('int64')},"
    f" {read_only('int64')}, int64[:, ::1], float64[:, ::1])"
)
def find_nearest(
    numbers: Floats, codes: Ints, mismatches: Floats, asked: Ints, among: Ints, found: Ints, distances: Floats
) -> None:
    """`distances` start infinite. Each search starts at a place of its own, so that ties favour no row."""
    last = found.shape[1] - 1
    for index, row in enumerate(asked):
        for step in range(index * 7919, index * 7919 + len(among)):
            other = among[step % len(among)]
            distance = 0.0
            for column in range(numbers.shape[1]):
                distance += (numbers[row, column] - numbers[other, column]) ** 2
            for column in range(codes.shape[1]):
                distance += mismatches[column] * (codes[row, column] != codes[other, column])
            if distance < distances[index, last] and other != row:
                place = last
                while place > 0 and distances[index, place - 1] > distance:
                    found[index, place], distances[index, place] = found[index, place - 1], distances[index, place - 1]
                    place -= 1
                found[index, place], distances[index, place] = other, distance

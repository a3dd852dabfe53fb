"""The products of a few long lines with each other, where BLAS would spend half its time on repacking them."""

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.kernels import kernel, read_only

FEWEST_LINES_FOR_BLAS = 80
BLOCK_ROWS = 128
_TABLE = read_only("float64", 2)


@kernel(f"void({_TABLE}, int64, int64, float64[:, ::1])", may_reorder=True)
def add_lower_products(lines: Floats, start: int, end: int, sums: Floats) -> None:
    """Adds at least the lower triangle of `part @ part.T`, for that stretch of the lines.

    The lines come in fours, since sixteen sums can stay in the processor's registers.
    """
    for i in range(0, len(lines), 4):
        a, b, c, d = lines[i, start:end], lines[i + 1, start:end], lines[i + 2, start:end], lines[i + 3, start:end]
        for j in range(0, i + 1, 4):
            w, x, y, z = lines[j, start:end], lines[j + 1, start:end], lines[j + 2, start:end], lines[j + 3, start:end]
            aw = ax = ay = az = bw = bx = by = bz = cw = cx = cy = cz = dw = dx = dy = dz = 0.0
            for at in range(len(a)):
                aw, ax, ay, az = aw + a[at] * w[at], ax + a[at] * x[at], ay + a[at] * y[at], az + a[at] * z[at]
                bw, bx, by, bz = bw + b[at] * w[at], bx + b[at] * x[at], by + b[at] * y[at], bz + b[at] * z[at]
                cw, cx, cy, cz = cw + c[at] * w[at], cx + c[at] * x[at], cy + c[at] * y[at], cz + c[at] * z[at]
                dw, dx, dy, dz = dw + d[at] * w[at], dx + d[at] * x[at], dy + d[at] * y[at], dz + d[at] * z[at]
            for place, total in enumerate((aw, ax, ay, az, bw, bx, by, bz, cw, cx, cy, cz, dw, dx, dy, dz)):
                sums[i + place // 4, j + place % 4] += total


@kernel(f"void({_TABLE}, {read_only('float64')}, {_TABLE}, float64[::1])", may_reorder=True)
def square_lengths(cells: Floats, means: Floats, lower: Floats, squares: Floats) -> None:
    """Of each column of `lower @ (cells - means)`. That triangle is padded with zeros to lines that come in fours."""
    centred, sums = np.zeros((len(lower), BLOCK_ROWS)), np.empty((4, BLOCK_ROWS))
    for start in range(0, len(squares), BLOCK_ROWS):
        own = squares[start : start + BLOCK_ROWS]
        own[:] = 0
        for line in range(len(cells)):
            values, mean, target = cells[line, start : start + BLOCK_ROWS], means[line], centred[line]
            for at in range(len(values)):
                target[at] = values[at] - mean
        for i in range(0, len(lower), 4):
            sums[:] = 0
            for j in range(0, i + 1, 4):
                ws, xs, ys, zs = centred[j], centred[j + 1], centred[j + 2], centred[j + 3]
                aw, ax, ay, az = lower[i, j : j + 4]
                bw, bx, by, bz = lower[i + 1, j : j + 4]
                cw, cx, cy, cz = lower[i + 2, j : j + 4]
                dw, dx, dy, dz = lower[i + 3, j : j + 4]
                for at in range(BLOCK_ROWS):
                    w, x, y, z = ws[at], xs[at], ys[at], zs[at]
                    sums[0, at] += aw * w + ax * x + ay * y + az * z
                    sums[1, at] += bw * w + bx * x + by * y + bz * z
                    sums[2, at] += cw * w + cx * x + cy * y + cz * z
                    sums[3, at] += dw * w + dx * x + dy * y + dz * z
            for at in range(len(own)):
                own[at] += sums[0, at] ** 2 + sums[1, at] ** 2 + sums[2, at] ** 2 + sums[3, at] ** 2

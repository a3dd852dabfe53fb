"""The products of a few long lines with each other, where BLAS would spend half its time on repacking them."""

from foldwise.core.arrays import Floats
from foldwise.core.kernels import kernel, read_only


@kernel(f"void({read_only('float64', 2)}, int64, int64, float64[:, ::1])", may_reorder=True)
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

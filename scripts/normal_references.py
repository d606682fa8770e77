#!/usr/bin/env python3
"""Prints tests/math/normal_references.inc: masses of normals and their derivatives, by mpmath."""

from collections.abc import Iterable
from math import inf

import mpmath as mp

ORDERS = 5
SPANS = [
    (-1, 2), (-inf, 0), (-inf, inf), (-8, 9), (3, inf), (-0.1, 0.1), (0.5, 0.75), (2, 2.125), (29.5, 30.5),
    (40, 41), (40, inf), (-inf, -40), (-41, -40), (40, 40 + 2**-8), (40, 40 + 2**-7), (140, 141),
]  # fmt: skip
NARROW_SPANS = [(1, 1 + 2**-30), (40, 40 + 2**-30), (-(2**-40), 2**-40), (1000, 1001)]
RECTANGLES = [
    (-1, 2, -0.5, 1, 0), (-1, 2, -0.5, 1, 0.5), (-1, 2, -0.5, 1, -0.74), (-1, 2, -0.5, 1, 0.92),
    (-1, 2, -0.5, 1, -0.93), (-inf, 0, -inf, 0, 0.5), (-inf, 1, 2, inf, 0.8), (-9, 9, -1, 1, 0.6),
    (-5, 5, -5, 5, 0.3), (3, 4, -4, -3, 0.5), (2.5, inf, 2.5, inf, 0.3), (-9, 9, 10, 11, 0.9),
    (40, 41, -1, 1, 0.3), (40, 41, 40, 41, 0.5), (40, 42, -42, -40, 0.5), (-inf, inf, 40, inf, -0.7),
    (-1, 1, -1, 1, 0.9999), (-1, 1, 0, 3, -0.9999), (0, 1, 1.125, 2, 0.999), (0.5, 0.625, 0, 0.125, 0.95),
]  # fmt: skip
NARROW_RECTANGLES = [
    (1, 1 + 2**-30, -1, 2, 0.5), (-1, 2, 1, 1 + 2**-30, 0.5), (1, 1 + 2**-20, 3, 3 + 2**-20, -0.9),
    (-1, 1, 0, 2, 1 - 2**-40), (-1, 1, 0, 2, 2**-40 - 1),
]  # fmt: skip


def mass(lo: mp.mpf, hi: mp.mpf, order: int = 0) -> mp.mpf:
    """The mass of an interval, differentiated `order` times by the mean."""
    if order == 0:
        return mp.ncdf(-lo) - mp.ncdf(-hi) if lo > 0 else mp.ncdf(hi) - mp.ncdf(lo)
    return density(lo, order - 1) - density(hi, order - 1)


def density(z: mp.mpf, order: int) -> mp.mpf:
    """The density, differentiated `order` times by the mean."""
    if mp.isinf(z):
        return mp.mpf(0)
    return mp.npdf(z) * [1, z, z**2 - 1, z**3 - 3 * z, z**4 - 6 * z**2 + 3][order]


def rectangle_mass(rectangle: Iterable[float], by_x: int = 0, by_y: int = 0) -> mp.mpf:
    """Integrates over x, after differentiating under the integral by the two means."""
    x_lo, x_hi, y_lo, y_hi, rho = map(mp.mpf, rectangle)
    spread = mp.sqrt(1 - rho**2)

    def integrand(x: mp.mpf, by_x: int, by_y: int) -> mp.mpf:
        lo, hi = (y_lo - rho * x) / spread, (y_hi - rho * x) / spread
        return sum(
            mp.binomial(by_x, k)
            * density(x, by_x - k)
            * (-rho) ** k
            * mass(lo, hi, by_y + k)
            / spread ** (by_y + k)
            for k in range(by_x + 1)
        )

    densest = min(max(rho * min(max(0, y_lo), y_hi), x_lo), x_hi)
    features = [densest] + [edge / rho for edge in (y_lo, y_hi) if rho != 0 and mp.isfinite(edge)]
    steps = [0] + [sign * scale * 4**k for sign in (-1, 1) for scale in (spread, 1) for k in range(-2, 3)]
    first, last = max(x_lo, densest - 14), min(x_hi, densest + 14)
    breaks = sorted(
        {min(max(feature + step, first), last) for feature in features for step in steps} | {first, last}
    )
    peak = integrand(densest, 0, 0)  # The integrator's tolerance is absolute.
    return peak * mp.quad(
        lambda x: integrand(x, by_x, by_y) / peak, breaks, method="gauss-legendre", maxdegree=5
    )


def listed(numbers: Iterable[float]) -> str:
    return ", ".join(repr(float(number)).replace("inf", "kInfinity") for number in numbers)


def span_row(span: tuple[float, float], with_derivatives: bool) -> str:
    lo, hi = map(mp.mpf, span)
    ratios = [mass(lo, hi, order) / mass(lo, hi) for order in range(ORDERS) if with_derivatives]
    return f"{{{listed([*span, mp.log(mass(lo, hi))])}, {{{listed(ratios)}}}}},"


def rectangle_row(rectangle: tuple[float, ...], with_derivatives: bool) -> str:
    whole = rectangle_mass(rectangle)
    orders = [(i, j) for i in range(ORDERS) for j in range(ORDERS - i) if with_derivatives]
    ratios = [rectangle_mass(rectangle, i, j) / whole for i, j in orders]
    return f"{{{listed([*rectangle, mp.log(whole)])}, {{{listed(ratios)}}}}},"


def main() -> None:
    mp.mp.dps = 32
    print("// Written by scripts/normal_references.py.")
    print("const std::vector<SpanReference> kSpans = {")
    for span in SPANS + NARROW_SPANS:
        print(span_row(span, span in SPANS))
    print("};\nconst std::vector<RectangleReference> kRectangles = {")
    for rectangle in RECTANGLES + NARROW_RECTANGLES:
        print(rectangle_row(rectangle, rectangle in RECTANGLES))
    print("};")


if __name__ == "__main__":
    main()

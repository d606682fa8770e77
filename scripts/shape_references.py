#!/usr/bin/env python3
"""Prints tests/inference/shape_references.inc: each shape's density and distribution, by mpmath.

A new shape needs one row here. Its first set is an ordinary one, and the others are far tails and limiting
cases.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf

import mpmath as mp

PLACES = 7  # across the window


@dataclass(frozen=True)
class Shape:
    name: str
    window: tuple[float, float]
    density: Callable[..., mp.mpf]
    typed: str
    """As a --shape, with the parameters a, b and so on; empty if the language cannot say it."""
    sets: Sequence[Sequence[float]]
    breaks: Callable[..., Sequence[float]] = lambda *_: ()


def around_peak(mean: float, width: float, *_: float) -> list[float]:
    return [mean + sign * width * 3**power for sign in (-1, 1) for power in range(-1, 9)] + [mean]


def tail(t: mp.mpf, alpha: float, n: float) -> mp.mpf:
    if t <= alpha:
        return mp.exp(-t * t / 2)
    return mp.exp(-alpha * alpha / 2) * (
        mp.exp(-alpha * (t - alpha)) if n == inf else (1 + (t - alpha) * alpha / n) ** -n
    )


def voigt(x: mp.mpf, mean: float, width: float, sigma: float) -> mp.mpf:
    if sigma == 0:
        return 1 / ((x - mean) ** 2 + width**2 / 4)
    z = mp.mpc(x - mean, width / 2) / (sigma * mp.sqrt(2))
    return mp.re(mp.exp(-z * z) * mp.erfc(-1j * z)) if width > 0 else mp.npdf(x, mean, sigma)


def exgauss(x: mp.mpf, mean: float, sigma: float, tau: float) -> mp.mpf:
    if tau == 0:
        return mp.npdf(x, mean, sigma)
    offset, k = mp.sign(tau) * (x - mean) / sigma, mp.mpf(sigma) / abs(tau)
    return mp.exp(-offset * k) * mp.erfc((k - offset) / mp.sqrt(2))


def argus(x: mp.mpf, end: float, c: float) -> mp.mpf:
    v = 1 - (x / end) ** 2
    return x * mp.sqrt(v) * mp.exp(c * v) if v > 0 else mp.mpf(0)


Z = "((x-a)/b)"
SHAPES = [
    Shape("gauss", (-2, 3), mp.npdf, f"exp(-{Z}^2/2)", [(0.3, 0.8), (9, 0.4)], around_peak),
    Shape("flat", (-2, 3), lambda x: mp.mpf(1), "1", [()]),
    Shape("exp", (-2, 3), lambda x, a: mp.exp(a * x), "exp(a*x)", [(-0.7,), (1e-9,), (90,)]),
    Shape(
        "crystalball",
        (-4, 3),
        lambda x, m, s, a, n: tail((m - x) / s * mp.sign(a), abs(a), n),
        f"-{Z}<c ? exp(-{Z}^2/2) : exp(-c^2/2)*(1-({Z}+c)*c/d)^(-d)",
        [(0.3, 0.7, 1.1, 2.5), (0, 0.2, -0.5, 1), (0.3, 0.7, 1.1, inf)],
        lambda m, s, a, n: [m - a * s, *around_peak(m, s)],
    ),
    Shape(
        "doublecb",
        (-4, 3),
        lambda x, m, s, a, n, b, k: tail((m - x) / s, a, n) if x < m else tail((x - m) / s, b, k),
        f"{Z}<-c ? exp(-c^2/2)*(1-({Z}+c)*c/d)^(-d) : "
        f"{Z}>e ? exp(-e^2/2)*(1+({Z}-e)*e/f)^(-f) : exp(-{Z}^2/2)",
        [
            (0.1, 0.6, 1.1, 2.5, 1.6, 4),
            (0, 0.01, 0.4, 1, 2, 0.3),
            (0, 0.5, inf, 2, 1, inf),
            (20, 1, 1, 60, 1, 2),
        ],
        lambda m, s, a, n, b, k: [m - a * s, m + b * s, *around_peak(m, s)],
    ),
    Shape(
        "breitwigner",
        (-4, 3),
        lambda x, m, w: voigt(x, m, w, 0),
        "1/((x-a)^2+b^2/4)",
        [(0.3, 0.9), (0.1, 1e-6), (1e7, 2), (0, 1e5)],
        around_peak,
    ),
    Shape(
        "voigt",
        (-4, 3),
        voigt,
        "",
        [
            (0.3, 0.9, 0.5),
            (0, 1e-9, 0.3),
            (0, 0, 0.3),
            (0.1, 0.5, 1e-7),
            (0.1, 0.5, 0),
            (40, 0.01, 1),
            (0, 5, 0.4),
        ],
        lambda m, w, s: around_peak(m, w / 2 + s),
    ),
    Shape(
        "student",
        (-4, 3),
        lambda x, m, s, n: mp.npdf(x, m, s) if n == inf else (1 + ((x - m) / s) ** 2 / n) ** (-(n + 1) / 2),
        f"(1+{Z}^2/c)^(-(c+1)/2)",
        [(0.3, 0.6, 3.5), (0, 0.01, 0.2), (0, 0.5, 1e9), (0, 0.5, inf), (-50, 1, 30)],
        around_peak,
    ),
    Shape(
        "johnson",
        (-4, 3),
        lambda x, m, s, g, d: mp.npdf(g + d * mp.asinh((x - m) / s)) / mp.hypot(1, (x - m) / s),
        f"exp(-(c+d*asinh({Z}))^2/2)/sqrt(1+{Z}^2)",
        [(0.3, 0.7, 0.5, 1.3), (0, 1e-3, -1, 0.3), (-9, 2, 1, 9)],
        around_peak,
    ),
    Shape(
        "decay",
        (-0.2, 6),
        lambda x, t: mp.exp(-x / t) * (x >= 0),
        "x>=0 ? exp(-x/a) : 0",
        [(1.3,), (0.01,), (1e9,)],
        lambda t: around_peak(0, t),
    ),
    Shape(
        "exgauss",
        (-3, 5),
        exgauss,
        "exp(-(x-a)/c)*erfc((b/c-(x-a)/b)/sqrt(2))",
        [(0.3, 0.6, 0.9), (1, 0.4, -1.5), (0, 0.7, 1e-6), (0, 0.7, -1e-3), (0, 0.7, 0), (-2.9, 1e-3, 2)],
        around_peak,
    ),
    Shape(
        "lognormal",
        (0, 8),
        lambda x, m, s: mp.npdf(mp.log(x / m) / s) / x,
        "exp(-log(x/a)^2/(2*b^2))/x",
        [(2, 0.6), (3, 0.02), (1e3, 0.3)],
        lambda m, s: around_peak(m, m * s),
    ),
    Shape("power", (1, 9), lambda x, a: x**a, "x^a", [(-1.7,), (-1,), (-1 + 1e-10,), (120,)]),
    Shape(
        "argus",
        (5.2, 5.3),
        argus,
        "x<a ? x*sqrt(1-(x/a)^2)*exp(b*(1-(x/a)^2)) : 0",
        [(5.297, -25), (5.299, 0), (5.4, 60), (5.3, -2000)],
        lambda end, c: [end],
    ),
    Shape(
        "cmsshape",
        (60, 120),
        lambda x, t, b, g: mp.erfc((t - x) * b) * mp.exp(-g * x),
        "erfc((a-x)*b)*exp(-c*x)",
        [(72, 0.08, 0.04), (80, 3, -0.02), (400, 0.1, 6)],
        lambda t, b, g: around_peak(t, 1 / b),
    ),
    Shape(
        "chebyshev(3)",
        (-1, 1),
        lambda x, *c: 1 + sum(v * mp.chebyt(k + 1, x) for k, v in enumerate(c)),
        "1+a*x+b*(2*x^2-1)+c*(4*x^3-3*x)",
        [(-0.5, 0.2, 0.1), (1.1, 0.5, 0.1)],
    ),
    Shape(
        "bernstein(2)",
        (0, 1),
        lambda x, a, b: (1 - x) ** 2 + 2 * a * x * (1 - x) + b * x * x,
        "(1-x)^2+2*a*x*(1-x)+b*x^2",
        [(2.5, 0.3), (0, 0), (1e8, 0)],
    ),
    Shape(
        "exppoly(3)",
        (-1, 1),
        lambda x, a, b, c: mp.exp(x * (a + x * (b + x * c))),
        "exp(a*x+b*x^2+c*x^3)",
        [(-1.2, 0.4, 0.5), (0, -800, 0), (200, 0, -250)],
    ),
]


def listed(numbers: Sequence[float | mp.mpf]) -> str:
    return "{" + ", ".join(repr(float(number)).replace("inf", "kInfinity") for number in numbers) + "}"


def case_of(shape: Shape, values: Sequence[float], places: Sequence[float]) -> str:
    lo, hi = shape.window
    exact = [mp.mpf(value) for value in values]
    edges = sorted({*mp.linspace(lo, hi, 41), *places, *(b for b in shape.breaks(*exact) if lo < b < hi)})
    densities = [shape.density(mp.mpf(x), *exact) for x in places]
    unit = max(densities)  # The integrals' tolerance is absolute.
    masses = {b: mp.quad(lambda x: shape.density(x, *exact) / unit, [a, b]) for a, b in pairwise(edges)}
    whole = sum(masses.values())
    below = [sum(mass for end, mass in masses.items() if end <= x) / whole for x in places]
    logs = [mp.log(density / unit / whole) for density in densities]
    return f"  {{{listed(values)},\n   {listed(logs)},\n   {listed(below)}}},"


def main() -> None:
    mp.mp.dps = 30
    print("// Made by scripts/shape_references.py.")
    for shape in SHAPES:
        lo, hi = shape.window
        places = [round(lo + (hi - lo) * (i + 0.47) / PLACES, 5) for i in range(PLACES)]
        print(f'{{"{shape.name}", "{shape.typed}", {listed(shape.window)}, {listed(places)}, {{')
        print("\n".join(case_of(shape, values, places) for values in shape.sets) + "\n}},")


if __name__ == "__main__":
    main()

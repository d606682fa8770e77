"""The kinds of problem. Each draws its true values at random."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .problem import Component, Recipe
from .shapes import Space

Random = np.random.Generator
LINE = Space("x", (-5, 5))
SQUARE = Space("xy", (-5, 5))


def gauss(random: Random, columns: int, share: float = 1, centre: float = 0, width: float = 1) -> Component:
    means = centre + random.uniform(-1, 1, columns)
    sigmas = width * random.uniform(0.5, 1.2, columns)
    rhos = random.uniform(-0.45, 0.45, columns * (columns - 1) // 2)
    return Component("gauss", [*means, *sigmas, *rhos], share)


def background(random: Random, shape: str, columns: int, share: float) -> Component:
    return Component(shape, list(random.uniform(-0.4, -0.05, columns)) if shape == "exp" else [], share)


def peak_on(
    random: Random, space: Space, shape: str, shares: tuple[float, float] = (0.3, 0.8), width: float = 0.7
) -> Recipe:
    share, columns = random.uniform(*shares), len(space.columns)
    peak = gauss(random, columns, share, width=width)
    return Recipe(space, [peak, background(random, shape, columns, 1 - share)], extended=shape == "exp")


def two_peaks(random: Random, columns: str) -> Recipe:
    share = random.uniform(0.25, 0.75)
    first, second = gauss(random, len(columns), share), gauss(random, len(columns), 1 - share, centre=3.5)
    return Recipe(Space(columns), [first, second])


def crystal_ball(random: Random) -> Recipe:
    values = random.uniform([0, 0.3, 0.7, 2], [2, 0.6, 1.5, 5])
    return Recipe(LINE, [Component("crystalball", list(values))])


def crystal_ball_on_slope(random: Random) -> Recipe:
    peak = replace(crystal_ball(random).components[0], share=0.7)
    return Recipe(LINE, [peak, background(random, "exp", 1, 0.3)], extended=True)


def three_peaks(random: Random) -> Recipe:
    peaks = [gauss(random, 1, 0.25, centre, width=0.4) for centre in (-3, 0, 3)]
    return Recipe(LINE, [*peaks, Component("flat", [], 0.25)], extended=True)


def cluster_in_field(random: Random) -> Recipe:
    share = random.uniform(0.1, 0.3)
    cluster, field = (
        gauss(random, 2, share, centre=-2, width=0.2),
        gauss(random, 2, 1 - share, centre=1, width=4),
    )
    return Recipe(Space("xy"), [cluster, field])


FAMILIES: dict[str, Callable[[Random], Recipe]] = {
    "gauss, 3 columns": lambda random: Recipe(Space("xyz"), [gauss(random, 3)], extended=True),
    "gauss cut by a window": lambda random: Recipe(Space("x", (-1, 3)), [gauss(random, 1)]),
    "gauss cut by a window, 2 columns": lambda random: Recipe(Space("xy", (-1.5, 2)), [gauss(random, 2)]),
    "exp, 2 columns": lambda random: Recipe(SQUARE, [background(random, "exp", 2, 1)]),
    "gauss+flat": lambda random: peak_on(random, LINE, "flat"),
    "gauss+flat, 2 columns": lambda random: peak_on(random, SQUARE, "flat"),
    "gauss+exp": lambda random: peak_on(random, LINE, "exp"),
    "weak peak on a slope": lambda random: peak_on(random, LINE, "exp", shares=(0.04, 0.12), width=0.2),
    "crystalball": crystal_ball,
    "crystalball+exp": crystal_ball_on_slope,
    "2gauss": lambda random: two_peaks(random, "x"),
    "2gauss, 2 columns": lambda random: two_peaks(random, "xy"),
    "3gauss+flat": three_peaks,
    "narrow cluster in a field": cluster_in_field,
    "gauss with errors, 2 columns": lambda random: Recipe(Space("xy"), [gauss(random, 2)], error_size=0.8),
    "gauss+flat with errors": lambda random: replace(peak_on(random, LINE, "flat"), error_size=0.5),
    "2gauss with errors, 2 columns": lambda random: replace(two_peaks(random, "xy"), error_size=0.5),
    "gauss with weights, 2 columns": lambda random: Recipe(Space("xy"), [gauss(random, 2)], weighted=True),
    "gauss+exp with weights": lambda random: replace(peak_on(random, LINE, "exp"), weighted=True),
}

"""Problems that are plain to the eye, but have many maxima. Each draws a truth and a number of events."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .families import Random
from .problem import Component, Problem, Recipe
from .shapes import Space

Family = Callable[[Random], tuple[Recipe, int]]
WIDE = Space("x", (0, 100))


def peak(mean: float, sigma: float, share: float) -> Component:
    return Component("gauss", [mean, sigma], share)


def on_background(peaks: list[Component], slope: float | None = None, space: Space = WIDE) -> Recipe:
    rest = 1 - sum(each.share for each in peaks)
    return Recipe(
        space, [*peaks, Component("flat", [], rest) if slope is None else Component("exp", [slope], rest)]
    )


def size(random: Random, least: int, most: int) -> int:
    return int(least * (most / least) ** random.random())


def multiplet(random: Random, count: int) -> tuple[Recipe, int]:
    first, sigma = random.uniform(10, 70), 0.1 * 12 ** random.random()
    means = first + sigma * np.cumsum(random.uniform(3, 5, count))
    shares = random.uniform(0.4, 0.7) * random.dirichlet([8] * count)
    peaks = [
        peak(mean, sigma * random.uniform(0.8, 1.2), share) for mean, share in zip(means, shares, strict=True)
    ]
    return on_background(peaks), size(random, 200 * count, 3000)


def core_and_tail(random: Random) -> tuple[Recipe, int]:
    mean, sigma = random.uniform(20, 80), 0.08 * 12 ** random.random()
    return on_background([peak(mean, sigma, 0.3), peak(mean, sigma * random.uniform(3, 7), 0.3)]), size(
        random, 500, 5000
    )


def line_on_flank(random: Random) -> tuple[Recipe, int]:
    count = size(random, 500, 20_000)
    share = random.uniform(0.8, 1.5) / np.sqrt(count)
    line = peak(50 + random.choice([-1, 1]) * random.uniform(5, 15), random.uniform(0.03, 0.2), share)
    return Recipe(WIDE, [peak(50, 10, 1 - share), line]), count


def peak_at_edge(random: Random) -> tuple[Recipe, int]:
    sigma = random.uniform(0.5, 3)
    inside = sigma * random.uniform(0, 2)
    edge = peak(random.choice([inside, 100 - inside]), sigma, random.uniform(0.15, 0.6))
    return on_background([edge], random.uniform(-0.04, 0.01)), size(random, 300, 3000)


def fixed_widths(random: Random) -> tuple[Recipe, int]:
    means, share = (
        random.permutation([random.uniform(10, 40), random.uniform(55, 90)]),
        random.uniform(0.1, 0.5),
    )
    recipe = on_background([peak(means[0], 1, share), peak(means[1], 1.5, 0.6 - share)])
    return replace(recipe, options=("--fix", "gauss1.sigma_x=1", "--fix", "gauss2.sigma_x=1.5")), size(
        random, 300, 2000
    )


def bump_on_slope(random: Random) -> tuple[Recipe, int]:
    bump = peak(random.uniform(35, 60), random.uniform(1, 6), random.uniform(0.02, 0.05))
    return on_background([bump], random.uniform(-0.15, -0.08)), size(random, 1000, 5000)


def dozen(random: Random) -> tuple[Recipe, int]:
    shares = 0.8 * random.dirichlet([12] * 12)
    peaks = [
        peak(6 + 8 * i + random.uniform(-1.5, 1.5), random.uniform(0.3, 0.7), shares[i]) for i in range(12)
    ]
    return on_background(peaks), size(random, 700, 3000)


def dim_spot(random: Random) -> tuple[Recipe, int]:
    count = size(random, 500, 20_000)
    values = [*random.uniform(10, 90, 2), *random.uniform(1, 2, 2), random.uniform(-0.4, 0.4)]
    spot = Component("gauss", values, random.uniform(0.85, 1.3) / np.sqrt(count))
    return on_background([spot], space=Space("xy", (0, 100))), count


def two_clusters(random: Random, space: Space) -> Recipe:
    share = random.uniform(0.3, 0.7)
    return Recipe(space, [peak(0, 1, share), peak(random.uniform(4, 8), random.uniform(0.7, 1.5), 1 - share)])


def far_outlier(random: Random) -> tuple[Recipe, int]:
    count, far = size(random, 100, 2000), random.choice([-1, 1]) * 10 ** random.uniform(2.5, 8)

    def add_outlier(problem: Problem, _: Random) -> None:
        problem.events[0] = far

    peaks = [replace(each, share=each.share * (1 - 1e-9)) for each in two_clusters(random, WIDE).components]
    return replace(on_background(peaks, space=Space("x")), spoil=add_outlier), count


def huge_error(random: Random) -> tuple[Recipe, int]:
    error = 10 ** random.uniform(2, 7)

    def add_rough_event(problem: Problem, random: Random) -> None:
        problem.errors[0], problem.events[0] = error, error * random.standard_normal()

    return replace(two_clusters(random, Space("x")), error_size=0.6, spoil=add_rough_event), size(
        random, 100, 1000
    )


def low_dispersion(random: Random) -> tuple[Recipe, int]:
    rough, error = random.uniform(0.3, 0.6), 10 ** random.uniform(1, 2.5)

    def make_rough(problem: Problem, random: Random) -> None:
        count = int(rough * len(problem.events))
        problem.errors[:count] = error * random.uniform(0.8, 1.2, (count, 1))
        problem.events[:count] += 3 * problem.errors[:count] * random.standard_normal((count, 1))

    return Recipe(
        Space("x"), [peak(40, random.uniform(0.3, 0.8), 1)], error_size=0.2, spoil=make_rough
    ), size(random, 20, 200)


def ball(random: Random, side: float, share: float) -> tuple[Recipe, int]:
    values = [
        random.uniform(30, 70),
        random.uniform(1.5, 4),
        side * random.uniform(0.7, 1.6),
        random.uniform(2, 5),
    ]
    peaks = [Component("crystalball", values, share)]
    return (Recipe(WIDE, peaks) if share == 1 else on_background(peaks, -0.01)), size(random, 500, 5000)


def faint_tail(random: Random) -> tuple[Recipe, int]:
    values = [
        random.uniform(30, 70),
        random.uniform(1.5, 5),
        random.choice([-1, 1]) * random.uniform(1, 2.5),
        random.uniform(1.5, 8),
    ]
    return Recipe(WIDE, [Component("crystalball", values)]), size(random, 150, 800)


def weak_peak(random: Random) -> tuple[Recipe, int]:
    count, sigma = size(random, 200, 5000), random.uniform(0.5, 4)
    share = random.uniform(3, 5) * np.sqrt(3.5 * sigma / 100 / count)
    return on_background([peak(random.uniform(10, 90), sigma, share)], -0.01), count


def parallel_clusters(random: Random) -> tuple[Recipe, int]:
    angle, thin, share = random.uniform(0, np.pi), random.uniform(0.02, 0.08), random.uniform(0.35, 0.65)
    along, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    covariance = np.outer(along, along) + thin**2 * np.outer(across, across)
    sigmas = np.sqrt(np.diag(covariance))
    shape = [*sigmas, covariance[0, 1] / sigmas.prod()]
    apart = thin * random.uniform(4, 7) * across
    clusters = [Component("gauss", [0, 0, *shape], share), Component("gauss", [*apart, *shape], 1 - share)]
    return Recipe(Space("xy"), clusters), size(random, 200, 5000)


def blob(random: Random, columns: int, centre: float, width: float, share: float) -> Component:
    rhos = random.uniform(-0.5, 0.5, columns * (columns - 1) // 2) / (columns - 1)
    return Component(
        "gauss",
        [*random.normal(0, centre, columns), *width * random.uniform(0.7, 1.3, columns), *rhos],
        share,
    )


def many_columns(random: Random) -> tuple[Recipe, int]:
    columns = int(random.integers(3, 9))
    blobs = [blob(random, columns, 5 / np.sqrt(columns), 1, share) for share in random.dirichlet([6] * 3)]
    return Recipe(Space("abcdfghi"[:columns]), blobs), size(random, 150 * columns, 2000)


def cluster_with_errors(random: Random) -> tuple[Recipe, int]:
    share = random.uniform(0.05, 0.2)
    blobs = [blob(random, 2, 3, 0.25, share), blob(random, 2, 1, 5, 1 - share)]
    return Recipe(Space("xy"), blobs, error_size=0.1), size(random, 400, 2000)


def linked_triplet(random: Random) -> tuple[Recipe, int]:
    mean, sigma, shares = random.uniform(30, 60), random.uniform(0.5, 1.2), 0.4 * random.dirichlet([3] * 3)
    recipe = on_background(
        [peak(mean * ratio, sigma, share) for ratio, share in zip((1, 1.1, 1.17), shares, strict=True)], -0.01
    )
    ties = ["gauss2.mean_x=gauss1.mean_x*1.1", "gauss3.mean_x=gauss1.mean_x*1.17"]
    ties += [f"gauss{k}.sigma_x=gauss1.sigma_x" for k in (2, 3)]
    return replace(recipe, options=tuple(word for tie in ties for word in ("--tie", tie))), size(
        random, 600, 4000
    )


def limited_peak(random: Random) -> tuple[Recipe, int]:
    mean = random.uniform(20, 40)
    recipe = on_background(
        [peak(mean, random.uniform(0.5, 2), 0.08), peak(random.uniform(45, 80), random.uniform(0.5, 3), 0.4)],
        -0.02,
    )
    options = ("--limit", f"gauss1.mean_x={mean - 4}:{mean + 4}", "--constrain", "exp.slope_x=-0.02:0.005")
    return replace(recipe, options=options, extended=True), size(random, 600, 4000)


def weighted_doublet(random: Random) -> tuple[Recipe, int]:
    recipe, count = multiplet(random, 2)
    return replace(recipe, weighted=True), 2 * count


HARD_FAMILIES: dict[str, Family] = {
    "a close doublet in a wide window": lambda random: multiplet(random, 2),
    "a close triplet": lambda random: multiplet(random, 3),
    "a core and a tail": core_and_tail,
    "a narrow line on a broad peak's flank": line_on_flank,
    "a peak at the window's edge": peak_at_edge,
    "peaks that differ in a fixed width": fixed_widths,
    "a small bump on a steep slope": bump_on_slope,
    "a peak of 3 to 5 sigma": weak_peak,
    "a dozen peaks": dozen,
    "a dim spot": dim_spot,
    "a far outlier": far_outlier,
    "an event with a huge error": huge_error,
    "a low dispersion among rough events": low_dispersion,
    "a Crystal Ball's tail on the high side": lambda random: ball(random, -1, 1),
    "either tail, on a slope": lambda random: ball(random, random.choice([-1, 1]), 0.5),
    "a tail of a few events": faint_tail,
    "thin parallel clusters": parallel_clusters,
    "three clusters in 3 to 8 columns": many_columns,
    "a cluster in a field, with errors": cluster_with_errors,
    "a triplet tied by formulas": linked_triplet,
    "a peak with a limit, beside a stronger": limited_peak,
    "a doublet with weights": weighted_doublet,
}

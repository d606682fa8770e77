"""Each shape's parameters, density in a window, and sampler. Events are arrays [event][column]."""

from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

Array = NDArray[np.float64]
NODES, WEIGHTS = np.polynomial.legendre.leggauss(40)


@dataclass(frozen=True)
class Space:
    """Where events are measured, and how well."""

    columns: str  # A letter each.
    window: tuple[float, float] | None = None  # Of every column.
    noise: Array | None = None  # [event][column][column]: the covariance of each event's errors.

    def holds(self, events: Array) -> NDArray[np.bool_]:
        lo, hi = self.window or (-np.inf, np.inf)
        return np.asarray(np.all((events >= lo) & (events <= hi), axis=1))

    def ends(self) -> tuple[float, float]:
        assert self.window
        return self.window


class Shape(Protocol):
    def names(self, columns: str) -> list[str]: ...
    def density(self, space: Space, values: Array, events: Array) -> Array: ...
    def propose(self, space: Space, values: Array, count: int, random: np.random.Generator) -> Array:
        """Events that follow the density once those outside the window are dropped."""


def covariance_of(sigmas: Array, rhos: Array) -> Array:
    """Leading axes are kept."""
    columns = sigmas.shape[-1]
    matrix = sigmas[..., :, None] * sigmas[..., None, :]
    for pair, (a, b) in enumerate(combinations(range(columns), 2)):
        matrix[..., a, b] = matrix[..., b, a] = matrix[..., a, b] * rhos[..., pair]
    return matrix


class Gauss:
    def names(self, columns: str) -> list[str]:
        rhos = [f"rho_{a}_{b}" for a, b in combinations(columns, 2)]
        return [f"{kind}_{column}" for kind in ("mean", "sigma") for column in columns] + rhos

    def moments(self, space: Space, values: Array) -> tuple[Array, Array]:
        means, sigmas, rhos = np.split(values, np.array([1, 2]) * len(space.columns))
        return means, covariance_of(sigmas, rhos)[None] + (0 if space.noise is None else space.noise)

    def mass(self, space: Space, means: Array, covariance: Array) -> Array:
        """For one or two columns."""
        sigmas = np.sqrt(np.einsum("eii->ie", covariance))
        lo, hi = ((end - means[:, None]) / sigmas for end in space.ends())
        if len(means) == 1:
            return np.asarray(ndtr(hi[0]) - ndtr(lo[0]))
        first, last = np.clip(lo[0], -7, 7), np.clip(hi[0], -7, 7)
        x = first + (last - first) * (1 + NODES[:, None]) / 2
        rho = covariance[:, 0, 1] / sigmas.prod(0)
        spread = np.sqrt(1 - rho**2)
        inside = ndtr((hi[1] - rho * x) / spread) - ndtr((lo[1] - rho * x) / spread)
        return np.asarray(WEIGHTS @ (inside * np.exp(-x * x / 2)) * (last - first) / np.sqrt(8 * np.pi))

    def density(self, space: Space, values: Array, events: Array) -> Array:
        means, covariance = self.moments(space, values)
        offsets = events - means
        quadratic = np.sum((offsets[:, None] @ np.linalg.inv(covariance))[:, 0] * offsets, axis=1)
        mass = self.mass(space, means, covariance) if space.window else 1
        return np.asarray(np.exp(-quadratic / 2) / (mass * np.sqrt(np.linalg.det(2 * np.pi * covariance))))

    def propose(self, space: Space, values: Array, count: int, random: np.random.Generator) -> Array:
        means, covariance = self.moments(space, values)
        normals = random.standard_normal((count, len(means), 1))
        return np.asarray(means + (np.linalg.cholesky(covariance) @ normals)[..., 0])


class Flat:
    def names(self, columns: str) -> list[str]:
        return []

    def density(self, space: Space, values: Array, events: Array) -> Array:
        return np.full(len(events), np.ptp(space.ends()) ** -float(len(space.columns)))

    def propose(self, space: Space, values: Array, count: int, random: np.random.Generator) -> Array:
        return random.uniform(*space.ends(), (count, len(space.columns)))


class Exponential:
    def names(self, columns: str) -> list[str]:
        return [f"slope_{column}" for column in columns]

    def density(self, space: Space, values: Array, events: Array) -> Array:
        lo, hi = space.ends()
        return np.asarray(np.exp((events - lo) @ values) * np.prod(values / np.expm1(values * (hi - lo))))

    def propose(self, space: Space, values: Array, count: int, random: np.random.Generator) -> Array:
        lo, hi = space.ends()
        return lo + np.log1p(random.random((count, len(values))) * np.expm1(values * (hi - lo))) / values


class CrystalBall:
    def names(self, columns: str) -> list[str]:
        return [f"mean_{columns}", f"sigma_{columns}", "alpha", "n"]

    def height(self, values: Array, x: Array) -> Array:
        mean, sigma, alpha, n = values
        t, alpha = np.sign(alpha) * (x - mean) / sigma, abs(alpha)
        beyond = np.maximum(-alpha - t, 0)
        return np.asarray(np.exp(-(np.maximum(t, -alpha) ** 2) / 2 - n * np.log1p(beyond * alpha / n)))

    def density(self, space: Space, values: Array, events: Array) -> Array:
        mean, sigma, alpha, n = values
        lo, hi = sorted(np.sign(alpha) * (end - mean) / sigma for end in space.ends())
        alpha = abs(alpha)
        core = np.sqrt(2 * np.pi) * (ndtr(max(hi, -alpha)) - ndtr(max(lo, -alpha)))
        near, far = (np.log1p(max(-alpha - end, 0) * alpha / n) for end in (hi, lo))
        tail = (
            np.exp(-(alpha**2) / 2)
            * n
            / alpha
            * (np.expm1((1 - n) * far) - np.expm1((1 - n) * near))
            / (1 - n)
        )
        return np.asarray(self.height(values, events[:, 0]) / (sigma * (core + tail)))

    def propose(self, space: Space, values: Array, count: int, random: np.random.Generator) -> Array:
        x = random.uniform(*space.ends(), (count, 1))
        return np.where(random.random((count, 1)) < self.height(values, x), x, np.nan)


SHAPES: dict[str, Shape] = {
    "gauss": Gauss(),
    "flat": Flat(),
    "exp": Exponential(),
    "crystalball": CrystalBall(),
}

"""Many fits of the suite's models by optimistix's BFGS under jax.vmap, from the truth."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optimistix
from jax.scipy.special import ndtr

from ..measure import Array, Tensor

jax.config.update("jax_enable_x64", True)

EDGE = 5
POWERS = (3, 5)
TOLERANCE = 1e-3
MOST_STEPS = 25


def side_mass(alpha: Tensor, n: float, reach: Tensor) -> Tensor:
    tail = n / alpha / (n - 1) * (1 - (1 + (reach - alpha) * alpha / n) ** (1 - n))
    return jnp.sqrt(2 * jnp.pi) * (ndtr(alpha) - 0.5) + jnp.exp(-(alpha**2) / 2) * tail


def gauss(x: Tensor, mean: Tensor, sigma: Tensor, events: Tensor) -> Tensor:
    mass = ndtr((EDGE - mean) / sigma) - ndtr((-EDGE - mean) / sigma)
    return jnp.exp(-0.5 * ((x - mean) * (1 / sigma)) ** 2) * (events / (mass * sigma * jnp.sqrt(2 * jnp.pi)))


def slope(x: Tensor, rate: Tensor, events: Tensor) -> Tensor:
    return jnp.exp(rate * x) * (events * rate / (2 * jnp.sinh(rate * EDGE)))


def with_tail(distance: Tensor, alpha: Tensor, n: Tensor) -> Tensor:
    excess = jnp.maximum(distance - alpha, 0)
    return jnp.exp(-((distance - excess) ** 2) / 2 - n * jnp.log1p(excess * alpha / n))


def peak(p: Tensor, x: Tensor) -> Tensor:
    return p[2] + p[4] - jnp.sum(jnp.log(gauss(x, *p[:3]) + slope(x, *p[3:])))


def ball(p: Tensor, x: Tensor) -> Tensor:
    mean, sigma, signal, alpha, rate, background = p
    upper = jnp.sqrt(2 * jnp.pi) * (ndtr((EDGE - mean) / sigma) - 0.5)
    mass = side_mass(alpha, POWERS[0], (EDGE + mean) / sigma) + upper
    shape = with_tail((mean - x) * (1 / sigma), alpha, POWERS[0]) * (signal / (sigma * mass))
    return signal + background - jnp.sum(jnp.log(shape + slope(x, rate, background)))


def core_tail(p: Tensor, x: Tensor) -> Tensor:
    return (
        p[2] + p[4] + p[6] - jnp.sum(jnp.log(gauss(x, *p[:3]) + gauss(x, p[0], *p[3:5]) + slope(x, *p[5:])))
    )


def three_peaks(p: Tensor, x: Tensor) -> Tensor:
    peaks = gauss(x, *p[:3]) + gauss(x, *p[3:6]) + gauss(x, *p[6:9])
    return p[2] + p[5] + p[8] + p[10] - jnp.sum(jnp.log(peaks + slope(x, *p[9:])))


def spot(p: Tensor, events: Tensor) -> Tensor:
    """All but 1e-8 of the spot is in the window, so it is spared the integral."""
    mean_x, mean_y, sigma_x, sigma_y, rho, fraction = p
    u, v = (events[0] - mean_x) * (1 / sigma_x), (events[1] - mean_y) * (1 / sigma_y)
    height = fraction / (2 * jnp.pi * sigma_x * sigma_y * jnp.sqrt(1 - rho**2))
    shape = jnp.exp((u * u - 2 * rho * u * v + v * v) * (-0.5 / (1 - rho**2)))
    return -jnp.sum(jnp.log(height * shape + (1 - fraction) / (2 * EDGE) ** 2))


def double_ball(p: Tensor, x: Tensor) -> Tensor:
    mean, sigma, signal, left, right, c1, c2, background = p
    z = (x - mean) * (1 / sigma)
    shape = with_tail(jnp.abs(z), jnp.where(z < 0, left, right), jnp.where(z < 0, *POWERS))
    mass = side_mass(left, POWERS[0], (EDGE + mean) / sigma) + side_mass(
        right, POWERS[1], (EDGE - mean) / sigma
    )
    u = x / EDGE
    floor = (1 + c1 * u + c2 * (2 * u * u - 1)) * (background / (2 * EDGE * (1 - c2 / 3)))
    return signal + background - jnp.sum(jnp.log(shape * (signal / (sigma * mass)) + floor))


COSTS = {
    cost.__name__.replace("_", "-"): cost for cost in (peak, ball, core_tail, three_peaks, spot, double_ball)
}


def fitter(name: str, groups: Array, truth: Array) -> Callable[[], Tensor]:
    """`groups` are [group][column][event]. The job gives [group]: log L, the values and their errors."""
    cost = COSTS[name]
    # In these units the expected Hessian is the identity that BFGS starts from.
    expected = jax.vmap(jax.hessian(cost), (None, 0))(truth, groups[:200]).mean(0)
    units = jnp.linalg.cholesky(jnp.linalg.inv(expected))

    def fit_one(x: Tensor) -> Tensor:
        solution = optimistix.minimise(
            lambda free, _: cost(truth + units @ free, x),
            optimistix.BFGS(rtol=0, atol=TOLERANCE * 10),
            jnp.zeros(len(truth)),
            max_steps=MOST_STEPS,
            throw=False,
        )
        best = truth + units @ solution.value
        errors = jnp.sqrt(jnp.diag(jnp.linalg.inv(jax.hessian(cost)(best, x))))
        return jnp.concatenate([-cost(best, x)[None], best, errors])

    fit_all = jax.jit(jax.vmap(fit_one))
    resident = jax.device_put(groups)
    return lambda: fit_all(resident).block_until_ready()

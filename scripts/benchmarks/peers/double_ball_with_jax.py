"""Many fits of the suite's double-ball by optimistix's BFGS under jax.vmap, from the truth."""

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


def cost(parameters: Tensor, x: Tensor) -> Tensor:
    mean, sigma, left, right, signal, c1, c2, background = parameters
    z = (x - mean) * (1 / sigma)
    alpha, n = jnp.where(z < 0, left, right), jnp.where(z < 0, *POWERS)
    core = jnp.minimum(jnp.abs(z), alpha)
    peak = jnp.exp(-(core**2) / 2 - n * jnp.log1p((jnp.abs(z) - core) * alpha / n))
    mass = side_mass(left, POWERS[0], (EDGE + mean) / sigma) + side_mass(
        right, POWERS[1], (EDGE - mean) / sigma
    )
    u = x / EDGE
    floor = (1 + c1 * u + c2 * (2 * u * u - 1)) * (background / (2 * EDGE * (1 - c2 / 3)))
    return signal + background - jnp.sum(jnp.log(peak * (signal / (sigma * mass)) + floor))


def fitter(groups: Array, truth: Array) -> Callable[[], Tensor]:
    """The job gives [group]: log L, the values and their errors."""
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

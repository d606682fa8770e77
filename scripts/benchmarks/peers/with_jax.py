"""Many fits at once by optimistix's BFGS under jax.vmap."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optimistix
from jax.scipy.special import logit, ndtr

from ..measure import Array, Tensor

jax.config.update("jax_enable_x64", True)

# The whole batch waits for its slowest fit, so these are as loose as still reaches the maxima.
TOLERANCE = 1e-3
MOST_STEPS = 10


def natural(free: Tensor) -> Tensor:
    return jnp.stack([free[0], jnp.exp(free[1]), jax.nn.sigmoid(free[2])])


def mean_cost(parameters: Tensor, x: Tensor, edge: float) -> Tensor:
    mean, sigma, fraction = parameters
    mass = ndtr((edge - mean) / sigma) - ndtr((-edge - mean) / sigma)
    height = fraction / (mass * sigma * jnp.sqrt(2 * jnp.pi))
    return -jnp.mean(
        jnp.log(height * jnp.exp(-0.5 * ((x - mean) * (1 / sigma)) ** 2) + (1 - fraction) / (2 * edge))
    )


def fit_one(x: Tensor, start: Tensor, edge: float) -> Tensor:
    # In these units the Hessian is near the identity that BFGS starts from.
    units = jnp.array([1.5 * start[1], 1.2, 2.3])
    solution = optimistix.minimise(
        lambda free, _: mean_cost(natural(free * units), x, edge),
        optimistix.BFGS(rtol=TOLERANCE, atol=TOLERANCE),
        jnp.stack([start[0], jnp.log(start[1]), logit(start[2])]) / units,
        max_steps=MOST_STEPS,
        throw=False,
    )
    best = natural(solution.value * units)
    (a, b, c), (_, d, e), (_, _, f) = len(x) * jax.hessian(mean_cost)(best, x, edge)
    cofactors = jnp.stack([d * f - e * e, a * f - c * c, a * d - b * b])
    determinant = a * cofactors[0] - b * (b * f - c * e) + c * (b * e - c * d)
    return jnp.concatenate(
        [-len(x) * mean_cost(best, x, edge)[None], best, jnp.sqrt(cofactors / determinant)]
    )


def peak_fitter(groups: Array, starts: Array, edge: float) -> Callable[[], Tensor]:
    """The job gives [group]: log L, the three values and their errors."""
    fit_all = jax.jit(jax.vmap(lambda x, start: fit_one(x, start, edge)))
    resident = jax.device_put((groups, starts))
    return lambda: fit_all(*resident).block_until_ready()

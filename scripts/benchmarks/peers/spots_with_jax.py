"""Round spots on an even background by Fisher scoring in float64, from the images' moments.

The images are the last axis of every array, and the 5 x 5 systems are solved by unrolled elimination, so that
XLA fuses it all. The errors are from the exact Hessian.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtr

from ..measure import Tensor

jax.config.update("jax_enable_x64", True)

STEPS = 5
SIZE = 5


def expected(parameters: Tensor, side: int) -> Tensor:
    x, y, sigma, photons, background = parameters
    edges = jnp.arange(side + 1.0)[:, None] - 0.5
    across, down = (jnp.diff(ndtr((edges - centre) / sigma), axis=0) for centre in (x, y))
    return photons * down[:, None] * across[None] + background


def solve(matrix: list[list[Tensor]], vector: list[Tensor]) -> list[Tensor]:
    rows = [[*row, entry] for row, entry in zip(matrix, vector, strict=True)]
    for pivot in range(SIZE):
        rows[pivot] = [entry / rows[pivot][pivot] for entry in rows[pivot]]
        for other in set(range(SIZE)) - {pivot}:
            rows[other] = [a - rows[other][pivot] * b for a, b in zip(rows[other], rows[pivot], strict=True)]
    return [row[-1] for row in rows]


def fit(images: Tensor) -> Tensor:
    counts = images.astype(jnp.float64)
    side = len(counts)
    places = jnp.arange(side)[:, None]
    background = (counts[0].sum(0) + counts[-1].sum(0)) / (2 * side)
    excess = counts - background
    photons = excess.sum((0, 1))
    x, y = ((excess.sum(axis) * places).sum(0) / photons for axis in (0, 1))
    parameters = jnp.stack([x, y, jnp.sqrt(photons / (2 * jnp.pi * excess.max((0, 1)))), photons, background])
    units = [jnp.zeros_like(parameters).at[i].set(1) for i in range(SIZE)]

    def step(_: int, now: Tensor) -> Tensor:
        mean, push = jax.linearize(lambda own: expected(own, side), now)
        slopes = [push(unit) for unit in units]
        information = [[(a * b / mean).sum((0, 1)) for b in slopes] for a in slopes]
        return now + jnp.stack(solve(information, [((counts / mean - 1) * a).sum((0, 1)) for a in slopes]))

    def cost(own: Tensor) -> Tensor:
        mean = expected(own, side)
        return (mean - counts * jnp.log(mean)).sum()

    parameters = jax.lax.fori_loop(0, STEPS, step, parameters)
    _, push = jax.linearize(jax.grad(cost), parameters)
    hessian = [list(push(unit)) for unit in units]
    variances = [solve(hessian, list(unit))[i] for i, unit in enumerate(units)]
    return jnp.concatenate([parameters, jnp.sqrt(jnp.stack(variances))])


def fitter(images: Tensor) -> Callable[[], Tensor]:
    """The job gives the values and then their errors, for each image."""
    resident, compiled = jax.device_put(images.transpose(1, 2, 0).copy()), jax.jit(fit)
    return lambda: compiled(resident).block_until_ready()

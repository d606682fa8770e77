"""Likelihoods as array expressions. `xp` is NumPy, or PyTorch, whose compiler fuses each into one kernel."""

from math import log, pi
from types import ModuleType
from typing import Any

Tensor = Any


def extended_gauss(xp: ModuleType, sets: Tensor, moments: Tensor) -> Tensor:
    """From the events' number, means and covariance."""
    mean_x, mean_y, sigma_x, sigma_y, rho, amplitude = sets
    count, centre_x, centre_y, xx, yy, xy = moments
    dx, dy = centre_x - mean_x, centre_y - mean_y
    scale_x, scale_y, rest = 1 / sigma_x, 1 / sigma_y, 1 / (1 - rho * rho)
    quadratic = (
        (xx + dx * dx) * scale_x**2
        + (yy + dy * dy) * scale_y**2
        - 2 * rho * (xy + dx * dy) * scale_x * scale_y
    )
    height = amplitude * scale_x * scale_y
    return count * (0.5 * xp.log(height * height * rest) - log(2 * pi) - 0.5 * quadratic * rest) - amplitude


def whitened_peak(xp: ModuleType, constants: Tensor, events: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """[set][event]: the two whitened coordinates, the peak's density and the whole density."""
    mean_x, mean_y, xx, yx, yy, height, floor = constants[:, :, None]
    dx = events[0] - mean_x
    u, v = xx * dx, yx * dx + yy * (events[1] - mean_y)
    peak = height * xp.exp(-0.5 * (u * u + v * v))
    return u, v, peak, peak + floor


def gauss_flat(xp: ModuleType, constants: Tensor, events: Tensor) -> Tensor:
    return xp.log(whitened_peak(xp, constants, events)[3]).sum(1)


def weighted_gauss_flat(xp: ModuleType, constants: Tensor, events: Tensor) -> Tensor:
    return (events[2] * xp.log(whitened_peak(xp, constants, events)[3])).sum(1)


def gauss_flat_sums(xp: ModuleType, constants: Tensor, events: Tensor) -> Tensor:
    """log L, and the sums that its gradient is made of. Automatic differentiation would store every pair."""
    u, v, peak, density = whitened_peak(xp, constants, events)
    share = peak / density
    terms = [xp.log(density), share, share * u, share * v, share * u * u, share * u * v, share * v * v]
    return xp.stack([term.sum(1) for term in terms])


def gaussians_with_errors(xp: ModuleType, components: Tensor, events: Tensor) -> Tensor:
    x, y, error_xx, error_yy, error_xy = events
    density = 0
    for mean_x, mean_y, own_xx, own_yy, own_xy, height in components[:, :, :, None]:
        dx, dy, xx, yy, xy = x - mean_x, y - mean_y, own_xx + error_xx, own_yy + error_yy, own_xy + error_xy
        root = (xx * yy - xy * xy) ** -0.5
        density = density + height * root * xp.exp(
            (xy * dx * dy - 0.5 * (yy * dx * dx + xx * dy * dy)) * root * root
        )
    return xp.log(density).sum(1)

"""Loops compiled by numba."""

import math

import numba
import numpy as np

from ..measure import Array


@numba.njit(parallel=True, fastmath=True)
def gauss_flat(constants: Array, events: Array) -> Array:
    scores = np.empty(constants.shape[1])
    x, y = events[0], events[1]
    for index in numba.prange(len(scores)):
        mean_x, mean_y, xx, yx, yy, height, floor = constants[:, index]
        total = 0.0
        for event in range(len(x)):
            dx = x[event] - mean_x
            u, v = xx * dx, yx * dx + yy * (y[event] - mean_y)
            total += math.log(height * math.exp(-0.5 * (u * u + v * v)) + floor)
        scores[index] = total
    return scores


@numba.njit(fastmath=True)
def peak_cost(x: Array, edge: float, parameters: Array) -> float:
    mean, sigma, fraction = parameters
    scale = 1 / (sigma * math.sqrt(2))
    mass = (math.erf((edge - mean) * scale) + math.erf((edge + mean) * scale)) / 2
    height, floor = fraction * scale / (mass * math.sqrt(math.pi)), (1 - fraction) / (2 * edge)
    total = 0.0
    for value in x:
        total -= math.log(height * math.exp(-(((value - mean) * scale) ** 2)) + floor)
    return total

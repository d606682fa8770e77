"""Minuit on a likelihood that numba has compiled."""

from collections.abc import Callable
from functools import partial

import numpy as np
from iminuit import Minuit

from ..measure import Array
from .with_numba import peak_cost


def fit_one(x: Array, start: Array, edge: float) -> list[float]:
    minuit = Minuit(partial(peak_cost, x, edge), start)
    minuit.errordef = Minuit.LIKELIHOOD
    minuit.strategy = 0
    minuit.errors = [0.05, 0.05, 0.05]
    minuit.limits = [(None, None), (1e-3, None), (0, 1)]
    minuit.migrad().hesse()
    return [-(minuit.fval or np.nan), *minuit.values, *minuit.errors]


def peak_fitter(groups: Array, starts: Array, edge: float) -> Callable[[], Array]:
    """The job gives [group]: log L, the three values and their errors."""
    return lambda: np.array([fit_one(x, start, edge) for x, start in zip(groups, starts, strict=True)])

"""iminuit, started at the truth."""

import numpy as np
from iminuit import Minuit

from .problem import Problem
from .shapes import Array

LIMITS = {
    "sigma": (0, None),
    "rho": (-1, 1),
    "fraction": (0, 1),
    "yield": (0, None),
    "alpha": (0, None),
    "n": (0, None),
}


def minimise(problem: Problem) -> Minuit:
    names, truth = problem.names(), problem.truth()
    minuit = Minuit(problem.cost, truth, name=names)
    minuit.errordef = Minuit.LIKELIHOOD
    minuit.strategy = 2
    minuit.tol = 1e-3
    minuit.errors = np.maximum(np.abs(truth), 0.3) / np.sqrt(len(problem.events))
    minuit.limits = [LIMITS.get(name.split(".")[-1].split("_")[0]) for name in names]
    return minuit.migrad().hesse()


def errors_of(problem: Problem, minuit: Minuit) -> Array:
    """With weights, corrected by the events' scores."""
    covariance = np.array(minuit.covariance)
    if problem.recipe.weighted:
        best, sizes = np.array(minuit.values), 1e-4 * np.sqrt(np.diag(covariance))
        rises = [
            problem.log_terms(best + step)[0] - problem.log_terms(best - step)[0] for step in np.diag(sizes)
        ]
        scores = problem.event_weights() * np.array(rises) / (2 * sizes[:, None])
        covariance = covariance @ scores @ scores.T @ covariance
    return np.asarray(np.sqrt(np.diag(covariance)))

"""The public names that need NumPy."""

from ._commands import evaluate, fit, scan, search
from ._fits import Fits
from ._images import fit_images
from ._likelihood import Cost, Likelihood
from ._read import read
from ._results import Result
from ._shapes import shapes
from ._simulation import simulate, toys

__all__ = [
    "Cost",
    "Fits",
    "Likelihood",
    "Result",
    "evaluate",
    "fit",
    "fit_images",
    "read",
    "scan",
    "search",
    "shapes",
    "simulate",
    "toys",
]

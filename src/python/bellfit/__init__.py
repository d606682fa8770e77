"""Likelihoods and fits in bulk, on GPUs and the CPU.

Options and result columns have the command line's names. A result is a dict of NumPy arrays, which
`pandas.DataFrame` accepts. Notes go to the logger "bellfit".
"""

from ._core import DeviceError, InputError, RunError, __version__, devices
from ._images import fit_images
from ._likelihood import Cost, Likelihood, fit, scan, search
from ._shapes import shapes
from ._simulation import simulate, toys

__all__ = [
    "Cost",
    "DeviceError",
    "InputError",
    "Likelihood",
    "RunError",
    "__version__",
    "devices",
    "fit",
    "fit_images",
    "scan",
    "search",
    "shapes",
    "simulate",
    "toys",
]

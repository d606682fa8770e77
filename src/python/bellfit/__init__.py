"""Likelihoods and fits in bulk, on GPUs and the CPU.

Options and result columns have the command line's names. A result is a dict of NumPy arrays that can also
show, draw and convert itself. Notes go to the logger "bellfit".
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import DeviceError, InputError, RunError, __version__, devices

__all__ = [
    "Cost",
    "DeviceError",
    "Fits",
    "InputError",
    "Likelihood",
    "Result",
    "RunError",
    "__version__",
    "devices",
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

if TYPE_CHECKING:
    from ._commands import evaluate, fit, scan, search
    from ._fits import Fits
    from ._images import fit_images
    from ._likelihood import Cost, Likelihood
    from ._read import read
    from ._results import Result
    from ._shapes import shapes
    from ._simulation import simulate, toys
else:
    # The command line starts from this package too, and should not wait for NumPy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'bellfit' has no attribute '{name}'")
        for module in ("commands", "fits", "images", "likelihood", "read", "results", "shapes", "simulation"):
            members = vars(import_module(f"._{module}", __name__))
            globals().update({own: members[own] for own in __all__ if own in members})
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__

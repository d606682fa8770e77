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
    from ._api import (
        Cost,
        Fits,
        Likelihood,
        Result,
        evaluate,
        fit,
        fit_images,
        read,
        scan,
        search,
        shapes,
        simulate,
        toys,
    )
else:
    # The command line starts from this package too, and should not wait for NumPy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'bellfit' has no attribute '{name}'")
        api = import_module("._api", __name__)
        globals().update({own: getattr(api, own) for own in api.__all__})
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__

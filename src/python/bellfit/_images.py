"""Fitting a stack of camera images."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._arrays import Array, as_doubles, is_on_gpu
from ._columns import columns_of
from ._fits import FitOptions, make_fit, take_fit_options
from ._options import ModelOptions, make_model, number_of
from ._results import Result

if TYPE_CHECKING:
    from typing import Unpack

_SPOT: ModelOptions = {"model": "sig:gauss+bkg:flat", "extended": True, "covariance": "spherical"}


class OptionsOfImages(ModelOptions, FitOptions):
    pass


def _contiguous(stack: Array) -> Array:
    """In a type that the library reads, with a copy only if it needs one."""
    if hasattr(stack, "detach"):
        stack = stack.detach().contiguous()
    if isinstance(stack, list | tuple):
        stack = np.ma.asarray(stack)
    if not is_on_gpu(stack):
        stack = (
            as_doubles(stack)
            if np.ma.is_masked(stack) or "bfloat" in str(getattr(stack, "dtype", ""))
            else np.asarray(stack)
        )
        if stack.dtype.kind not in "biuf":
            raise _core.InputError(f"the images must hold real numbers, not {stack.dtype}")
        stack = np.ascontiguousarray(stack, dtype=stack.dtype.newbyteorder("="))
    elif hasattr(stack, "flags") and not stack.flags.c_contiguous:
        stack = stack.copy(order="C")
    is_unusual = any(name in str(stack.dtype) for name in ("bool", "float8", "float16", "float128"))
    return as_doubles(stack) if is_unusual else stack


def fit_images(
    stack: Array,
    *,
    gain: float = 1,
    offset: float = 0,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[OptionsOfImages],
) -> Result:
    """Fits each image of an (n, height, width) array, on the host or on a GPU, and gives a row for each.

    A pixel holds (value - offset) / gain photons, and is masked if it is NaN. That in row i and column j has
    its centre at x = j and y = i. The model is a round spot on an even background unless the options change
    it: model="sig:gauss+bkg:flat", extended=True, covariance="spherical".
    """
    stack = _contiguous(stack)
    if stack.ndim != 3:
        raise _core.InputError(
            f"expected the shape (n, height, width), not {tuple(stack.shape)}; for one, give image[None]"
        )
    if unknown := [name for name in options if name not in OptionsOfImages.__annotations__]:
        raise _core.InputError(f"fit_images takes no `{unknown[0]}`; cut the stack, or mask pixels with NaN")
    if np.ndim(gain) or np.ndim(offset):
        raise _core.InputError(
            "`gain` and `offset` are one number each; with maps, give the stack in photons"
        )
    rest: Any = {**_SPOT, **options}
    fit = make_fit(**take_fit_options(rest))
    model = make_model(**rest)
    return Result(
        columns_of(_core.fit_images(stack, number_of(gain), number_of(offset), model, fit, device, threads))
    )

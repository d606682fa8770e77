"""The little that differs between NumPy's, PyTorch's and CuPy's arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any
"""Anything that NumPy takes, or a PyTorch or CuPy array on a GPU."""

_DLPACK_GPU_KINDS = (2, 13)  # CUDA's own memory, and its managed memory


def is_on_gpu(array: Array) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_GPU_KINDS


def as_doubles(array: Array) -> Array:
    """On the same device, with NaN where an entry is masked."""
    if hasattr(array, "detach"):
        array = array.detach().double()
    if is_on_gpu(array):
        return array if hasattr(array, "detach") else array.astype("float64", copy=False)
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    return np.asarray(array, dtype=np.float64)


def to_host(array: Array) -> NDArray[Any]:
    if is_on_gpu(array):
        array = array.detach().cpu() if hasattr(array, "detach") else array.get()
    return np.asarray(array)


def empty_beside(array: Array, count: int) -> Array:
    """Room for so many doubles on the device of that array of doubles."""
    if not is_on_gpu(array):
        return np.empty(count)
    if hasattr(array, "new_empty"):
        return array.new_empty(count)
    with array.device:
        return type(array)((count,), dtype=array.dtype)

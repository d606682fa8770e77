"""The little that differs between the libraries' arrays and columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any
"""Anything that NumPy takes, or a PyTorch or CuPy array on a GPU."""

_DLPACK_GPU_KINDS = (2, 13)  # CUDA's own memory, and its managed memory


def is_on_gpu(array: Array) -> bool:
    """pyarrow and awkward raise an error if DLPack cannot take a column, but they lack CUDA's interface."""
    is_tensor = hasattr(type(array), "__cuda_array_interface__") and hasattr(array, "__dlpack_device__")
    return is_tensor and array.__dlpack_device__()[0] in _DLPACK_GPU_KINDS


def _masked(values: Array, missing: Array) -> NDArray[Any]:
    return np.ma.MaskedArray(values if np.ma.isMA(values) else np.asarray(values), np.asarray(missing))


def _spread(known: Array, missing: Array) -> NDArray[Any]:
    """The values that are known keep their type, which a NaN among them would change."""
    known, missing = np.asarray(known), np.asarray(missing, dtype=bool)
    values = np.zeros(len(missing), known.dtype)
    values[~missing] = known
    return _masked(values, missing)


def with_mask(column: Array) -> NDArray[Any]:
    """In host memory, and masked where the column's own library says that a cell is missing."""
    if hasattr(column, "unmasked"):  # astropy
        return _masked(column.unmasked, column.mask)
    if hasattr(column, "layout") and hasattr(column, "to_numpy"):  # awkward
        return np.ma.MaskedArray(column.to_numpy())
    if hasattr(column, "is_null") and np.any(missing := np.asarray(column.is_null())):  # polars and pyarrow
        return _spread(column.drop_nulls() if hasattr(column, "drop_nulls") else column.drop_null(), missing)
    is_pandas = hasattr(column, "isna") and column.ndim == 1
    if is_pandas and column.dtype != np.float64 and np.any(missing := np.asarray(column.isna())):
        return _spread(column[~missing], missing)
    values = column if isinstance(column, np.ma.MaskedArray) else to_host(column)
    return _masked(values, np.isnat(values)) if values.dtype.kind in "mM" else values


def as_doubles(array: Array) -> Array:
    """On the same device, with NaN where an entry is missing."""
    if hasattr(array, "detach"):
        array = array.detach().double()
    if is_on_gpu(array):
        return array if hasattr(array, "detach") else array.astype("float64", copy=False)
    values = with_mask(array)
    if np.ma.is_masked(values):
        known = ~np.ma.getmaskarray(values)
        values, data = np.full(values.shape, np.nan), np.ma.getdata(values)
        values[known] = data[known]
    doubles = np.asarray(values, dtype=np.float64)
    # DLPack counts strides in numbers, which a field of packed records does not have.
    return (
        doubles if doubles.flags.aligned and not any(step % 8 for step in doubles.strides) else doubles.copy()
    )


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

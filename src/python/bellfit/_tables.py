"""Arrays and data frames as the named, typed columns that the library takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_doubles, to_host, with_mask
from ._core import InputError

Data = Any
"""A path or a list of paths, an Arrow stream, anything that gives a column for its name, or an array of shape
(events,) or (events, columns)."""

Cells = tuple[NDArray[Any], list[str] | None]
"""Doubles or 64-bit integers, or else each row's place among some texts, with -1 for a missing one."""


def headers_of(data: Data) -> list[Any] | None:
    """None for a plain array."""
    if hasattr(data, "layout") and hasattr(data, "fields"):  # awkward
        return list(data.fields) or None
    for attribute in ("column_names", "colnames"):  # of pyarrow and of astropy
        if hasattr(type(data), attribute):
            return list(getattr(data, attribute))
    if getattr(data, "ndim", None) == 1 or isinstance(data, np.ndarray):  # A series has keys too.
        return list(getattr(data.dtype, "names", None) or ()) or None
    if hasattr(data, "columns") or hasattr(data, "keys"):
        return list(data.columns if hasattr(data, "columns") else data.keys())
    names = getattr(getattr(data, "dtype", None), "names", None)
    return list(names) if names else None


def refuse_absent(header: object, headers: Sequence[Any]) -> InputError:
    return InputError(f"no column '{header}'; the data have: {', '.join(map(str, headers))}")


def doubles_of(column: Array, header: object) -> Array:
    try:
        return as_doubles(column)
    except (TypeError, ValueError) as error:
        raise InputError(f"column '{header}' does not hold numbers, one in each row: {error}") from error


def numbers_of(data: Data, header: str) -> Array:
    headers = headers_of(data) or []
    if header not in headers:
        raise refuse_absent(header, headers)
    return doubles_of(data[header], header)


def split(array: Array) -> list[Array]:
    array = as_doubles(array)
    if array.ndim not in (1, 2):
        raise InputError(f"expected the shape (events,) or (events, columns), not {tuple(array.shape)}")
    return [array] if array.ndim == 1 else [array[:, c] for c in range(array.shape[1])]


def rows_of(column: Array, rows: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(with_mask(column)[rows])


def cells_of(column: Array) -> Cells:
    """Whole numbers stay exact: as texts, if some are missing or too large for 64 bits with a sign."""
    masked = with_mask(column)
    if masked.dtype.kind in "bf":
        return np.ascontiguousarray(as_doubles(masked)), None
    values = np.asarray(masked)
    is_something = np.not_equal(values, np.array(None)) if values.dtype == object else True
    known = (values == values) & is_something & ~np.ma.getmaskarray(masked)
    if values.ndim != 1:
        return values, None
    values = values[known]
    if known.all() and np.can_cast(values.dtype, np.int64):
        return np.ascontiguousarray(values, dtype=np.int64), None
    distinct, places = np.unique(
        values.astype(str) if values.dtype == object else values, return_inverse=True
    )
    index = np.full(len(known), -1, dtype=np.int64)
    index[known] = places
    return index, distinct.astype(str).tolist()


def key_text(key: Any) -> str:
    """As the library spells a key: True as 1, and 2.0 as 2."""
    is_whole = isinstance(key, int | float | np.number | np.bool_) and float(key).is_integer()
    return str(int(key)) if is_whole else key.decode() if isinstance(key, bytes) else str(key)


def side_by_side(sets: Data, split_by: str, parameters: Sequence[str]) -> dict[str, Array]:
    """From a row for each sample, as a joint fit gives them, to a column for each "NAME[key]".

    A sample's nth row belongs to the nth set.
    """
    keys = np.array([key_text(key) for key in to_host(sets[split_by])])
    columns, shared = {}, {}
    for parameter in parameters:
        name, bracket, key = parameter.removesuffix("]").rpartition("[")
        is_own = bool(bracket) and parameter not in (headers_of(sets) or [])
        values = to_host(numbers_of(sets, name if is_own else parameter))
        columns[parameter] = values[keys == (key if is_own else keys[0])]
        if not is_own:
            shared[parameter] = values
    if len({len(column) for column in columns.values()}) > 1:
        raise InputError(f"each set needs a row for each key of '{split_by}'")
    by_sample = np.argsort(keys, kind="stable")
    for parameter, values in shared.items():
        if not np.array_equal(values[by_sample], np.resize(columns[parameter], len(keys)), equal_nan=True):
            raise InputError(f"the samples share '{parameter}', so give it one value in all rows of a set")
    return columns

"""Choosing columns and rows from arrays and data frames, as the command line does from a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_doubles, to_host
from ._core import InputError
from ._results import LOG

Data = Any
"""An array of shape (events,) or (events, columns), or anything that gives a column for its name."""
Names = str | Sequence[str] | Mapping[str, str] | None
"""One name, several, or a short name for each header."""
Choice = str | Sequence[str] | Array
"""Columns of the data by their names, or the numbers themselves."""


def headers_of(data: Data) -> list[Any] | None:
    """None for a plain array."""
    if getattr(data, "ndim", None) == 1 and not getattr(data.dtype, "names", None):
        return None  # A series has keys too.
    if hasattr(data, "columns") or hasattr(data, "keys"):
        return list(data.columns if hasattr(data, "columns") else data.keys())
    names = getattr(getattr(data, "dtype", None), "names", None)
    return list(names) if names else None


def column_of(data: Data, header: str) -> Array:
    headers = headers_of(data)
    if headers is None:
        raise InputError(f"a plain array has no column '{header}'; give the numbers themselves")
    if header not in headers:
        raise InputError(f"no column '{header}'; the data have: {', '.join(map(str, headers))}")
    return data[header]


def numbers_of(data: Data, header: str) -> Array:
    column = column_of(data, header)
    try:
        return as_doubles(column)
    except (TypeError, ValueError) as error:
        raise InputError(f"column '{header}' does not hold numbers: {error}") from error


def split(array: Array) -> list[Array]:
    array = as_doubles(array)
    if array.ndim not in (1, 2):
        raise InputError(f"expected the shape (events,) or (events, columns), not {tuple(array.shape)}")
    return [array] if array.ndim == 1 else [array[:, c] for c in range(array.shape[1])]


def names_in(choice: Choice) -> list[str] | None:
    if isinstance(choice, str):
        return [choice]
    is_list = isinstance(choice, list | tuple) and all(isinstance(name, str) for name in choice)
    return list(choice) if is_list else None


def choose(data: Data, choice: Choice) -> list[Array]:
    if choice is None:
        return []
    names = names_in(choice)
    return split(choice) if names is None else [numbers_of(data, name) for name in names]


def observed(data: Data, columns: Names) -> dict[str, Array]:
    """A plain array's columns are x, y and z, or from four on x1, x2 and so on, unless they are named."""
    headers = headers_of(data)
    names = [columns] if isinstance(columns, str) else list(columns or headers or [])
    if len(set(names)) < len(names):
        raise InputError(f"a column is named twice: {names}")
    if headers is not None:
        if columns is None and len(headers) != 1:
            raise InputError(
                f"choose the observed columns with `columns`, from: {', '.join(map(str, headers))}"
            )
        header_of = columns if isinstance(columns, Mapping) else {}
        return {str(name): numbers_of(data, header_of.get(name, name)) for name in names}
    values = split(data)
    names = names or (
        list("xyz"[: len(values)]) if len(values) <= 3 else [f"x{c + 1}" for c in range(len(values))]
    )
    if len(names) != len(values):
        raise InputError(f"{len(names)} names were given for an array of {len(values)} columns")
    return dict(zip(names, values, strict=True))


def keys_of(data: Data, group_by: Choice) -> dict[str, Array]:
    if group_by is None:
        return {}
    names = names_in(group_by) if headers_of(data) is not None or isinstance(group_by, str) else None
    return {"group": group_by} if names is None else {name: column_of(data, name) for name in names}


def is_known(key: Array) -> NDArray[np.bool_]:
    if hasattr(key, "notna"):
        return np.asarray(key.notna())
    values = to_host(key)
    return np.asarray((values == values) & np.not_equal(values, np.array(None)) & ~np.ma.getmask(key))


class Rows:
    """The rows that are used, sorted by group. Groups are in the order of their first rows."""

    def __init__(
        self, numbers: Sequence[Array], window: Sequence[tuple[float, float]], keys: Mapping[str, Array]
    ) -> None:
        """The first of `numbers` are the observed columns, to which `window` belongs."""
        self.total = len(numbers[0])
        if any(len(column) != self.total for column in (*numbers, *keys.values())):
            raise InputError(f"all columns must have the {self.total} rows of the first")
        if len({type(column) for column in numbers}) > 1:
            raise InputError("some columns are on a GPU and some are not; move them to one device")
        used = numbers[0] == numbers[0]
        for column in numbers[1:]:
            used &= column == column
        if keys:
            used = to_host(used) & np.logical_and.reduce([is_known(key) for key in keys.values()])
        complete = int(used.sum())
        for column, (lo, hi) in zip(numbers, window, strict=False):
            inside = (column >= lo) & (column <= hi)
            used &= to_host(inside) if keys else inside
        count = int(used.sum())
        for lost, cause in (
            (self.total - complete, "a missing value"),
            (complete - count, "a value outside the window"),
        ):
            if lost:
                LOG.warning("left out %d of %d rows for %s", lost, self.total, cause)

        self.index: Array = slice(None) if count == self.total else used
        self.group_starts = np.array([0, count], dtype=np.int64)
        self.keys: dict[str, NDArray[Any]] = {}
        if keys:
            self._group(np.flatnonzero(used), {name: to_host(key) for name, key in keys.items()})

    def _group(self, rows: NDArray[np.intp], keys: Mapping[str, NDArray[Any]]) -> None:
        codes = np.zeros(len(rows), dtype=np.int64)
        for key in keys.values():
            distinct, own_codes = np.unique(key[rows], return_inverse=True)
            _, firsts, codes = np.unique(
                codes * len(distinct) + own_codes, return_index=True, return_inverse=True
            )
        groups = np.argsort(np.argsort(firsts))[codes]
        self.index = rows[np.argsort(groups, kind="stable")]
        self.group_starts = np.concatenate([[0], np.cumsum(np.bincount(groups))]).astype(np.int64)
        self.keys = {name: key[rows[np.sort(firsts)]] for name, key in keys.items()}

    def take(self, columns: Sequence[Array]) -> list[Array]:
        return [column[self.index] for column in columns]

    def put_back(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """In the data's own order, with NaN for the rows left out."""
        column = np.full(self.total, np.nan)
        column[self.index if isinstance(self.index, slice) else to_host(self.index)] = values
        return column

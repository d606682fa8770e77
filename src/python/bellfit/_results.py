"""The library's tables as dicts of arrays."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Columns = dict[str, NDArray[Any]]
Keys = NDArray[Any] | tuple[list[str], NDArray[Any]] | None
"""Each group's key as the data have it; or some texts, and the keys that they stand for; or None if it was
computed, so that its text is a number."""
LOG = logging.getLogger("bellfit")

_WHOLE = {"set", "image", "events", "iterations", "components", "ndf", "ok", "at_limit", "failed"}
_WHOLE |= {"boot_failed", "toys", "toys_failed"}
# An empty text is None, so that a DataFrame of a result equals one that is read from the program's file.
_MAY_BE_EMPTY = {"reason", "fit_reason"}


def _typed(texts: list[str], keys: Keys) -> NDArray[Any]:
    if keys is None:
        return np.array(texts, dtype=np.float64)
    if not isinstance(keys, tuple):
        return keys
    known, typed = dict(zip(keys[0], keys[1], strict=True)), keys[1]
    if typed.dtype.kind in "biuf":  # The only number that no row has is that of the failing sample.
        return np.array([known.get(text, 0) for text in texts], dtype=typed.dtype)
    return np.array(
        [known.get(text, text) for text in texts], dtype=object if typed.dtype == object else None
    )


def _whole_if_all_are(values: NDArray[np.float64]) -> NDArray[Any]:
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    return whole if np.array_equal(whole, values) else values


def columns_of(result: "_core.Result", keys: Mapping[str, Keys] | None = None) -> Columns:
    """`keys` are those of the result's first columns."""
    table, notes = result
    for note in notes:
        LOG.warning(note)
    columns: Columns = {}
    for name, values, texts in table:
        if name in columns:
            raise _core.InputError(f"the result has a column called '{name}'; rename that key")
        if keys and name in keys:
            columns[name] = _typed(texts or [], keys[name])[values.astype(np.int64)]
        elif texts is not None and name in _MAY_BE_EMPTY:
            columns[name] = np.array([text or None for text in texts], dtype=object)[values]
        elif texts is not None:
            columns[name] = np.array(texts).take(values)
        elif name in _WHOLE:
            columns[name] = _whole_if_all_are(values)
        else:
            columns[name] = values
    return columns

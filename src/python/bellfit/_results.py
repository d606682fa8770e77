"""The library's tables as dicts of arrays."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Columns = dict[str, NDArray[Any]]
LOG = logging.getLogger("bellfit")

_WHOLE = {"set", "events", "iterations", "components", "ndf", "ok", "at_limit", "failed"}
# An empty text is None, so that a DataFrame of a result equals one that is read from the program's file.
_MAY_BE_EMPTY = {"reason", "fit_reason"}


def columns_of(result: "_core.Result", keys: Mapping[str, NDArray[Any] | None] | None = None) -> Columns:
    """`keys` holds each group's key, for the result's first columns, or None where its text is a number."""
    table, notes = result
    for note in notes:
        LOG.warning(note)
    columns: Columns = {}
    for name, values, texts in table:
        if name in columns:
            raise _core.InputError(f"the result has a column called '{name}'; rename that key")
        if keys and name in keys:
            key = keys[name]
            columns[name] = (np.array(texts or [], dtype=np.float64) if key is None else key)[
                values.astype(np.int64)
            ]
        elif texts is not None and name in _MAY_BE_EMPTY:
            columns[name] = np.array([text or None for text in texts], dtype=object)[values]
        elif texts is not None:
            columns[name] = np.array(texts)[values]
        elif name in _WHOLE and np.array_equal(values, np.round(values)):
            columns[name] = values.astype(np.int64)
        else:
            columns[name] = values
    return columns

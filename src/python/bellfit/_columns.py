"""The library's tables as dicts of arrays."""

import logging
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Columns = dict[str, NDArray[Any]]
Keys = NDArray[Any] | tuple[list[str], NDArray[Any]] | type | None
"""Each group's key as the data have it; or some texts, and the keys that they stand for; or `float` if it was
computed; or None if its text must tell its type."""
LOG = logging.getLogger("bellfit")

_WHOLE = {"set", "image", "events", "iterations", "components", "ndf", "ok", "at_limit", "failed"}
_WHOLE |= {"boot_failed", "toys", "toys_failed"}
# An empty text is None, so that a DataFrame of a result equals one that is read from the program's file.
_MAY_BE_EMPTY = {"reason", "fit_reason"}
_FLAGS = {"true": True, "false": False}
_WHOLE_TEXT = re.compile(r"0|-?[1-9][0-9]*")
_REAL_TEXT = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def typed_by_text(texts: list[str]) -> NDArray[Any]:
    """Flags; or numbers, if each text is how its number would be written, as the key 007 is not.

    Whole numbers with some missing stay exact: they are Python's own, and None.
    """
    known = [text for text in texts if text]
    if known and set(known) <= _FLAGS.keys():
        return np.array([_FLAGS.get(text) for text in texts])
    if known and all(_WHOLE_TEXT.fullmatch(text) for text in known):
        numbers = [int(text) if text else None for text in texts]
        wholes = np.array(numbers)
        return wholes if wholes.dtype.kind in "iuO" else np.array(numbers, dtype=object)
    if known and all(_REAL_TEXT.fullmatch(text) for text in known):
        reals = np.array([text or "nan" for text in texts], dtype=np.float64)
        if len(np.unique(reals)) == len(set(texts)):
            return reals
    return (
        np.array(texts)
        if len(known) == len(texts)
        else np.array([text or None for text in texts], dtype=object)
    )


def _typed(texts: list[str], keys: Keys) -> NDArray[Any]:
    if keys is None:
        return typed_by_text(texts)
    if isinstance(keys, type):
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


def library_table(columns: Mapping[str, Any], texts: Collection[str] = ()) -> _core.EarlierFit:
    """The way back. The columns named in `texts` become texts, as those do that hold no numbers."""
    cells: list[tuple[str, Any]] = []
    for name, values in columns.items():
        if values.dtype.kind in "iuf" and name not in texts:
            cells.append((name, np.ascontiguousarray(values, dtype=np.float64)))
        else:
            cells.append((name, ["" if cell is None else text_of(cell) for cell in values]))
    return _core.EarlierFit(cells, len(cells[0][1]) if cells else 0)


def text_of(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    return (
        cell.decode()
        if isinstance(cell, bytes)
        else str(cell).removesuffix(".0" if isinstance(cell, float) else "")
    )

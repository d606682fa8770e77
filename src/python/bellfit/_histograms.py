"""Other libraries' histograms as tables of bins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import to_host
from ._core import InputError
from ._tables import Data, headers_of, key_text


@dataclass
class BinTable:
    columns: dict[str, NDArray[np.float64]]
    edges: dict[str, tuple[str, str]]
    is_weighted: bool


def _parts_of(data: Data) -> tuple[Any, list[Any], Any] | None:
    """The contents, each axis's edges, and the variances or None."""
    if all(hasattr(data, name) for name in ("axes", "values", "variances")) and callable(data.values):
        if getattr(data, "kind", "COUNT") != "COUNT":
            raise InputError("the histogram holds means, as a profile does; fit one that holds counts")
        if any("Category" in type(axis).__name__ or not hasattr(axis, "edges") for axis in data.axes):
            raise InputError("a histogram's axes need edges; select one category of the others")
        edges = [axis.edges() if callable(axis.edges) else axis.edges for axis in data.axes]
        if (variances := data.variances()) is None:
            raise InputError(
                "the histogram was filled with weights, but kept no variances; use a Weight storage"
            )
        return data.values(), edges, variances
    if not isinstance(data, tuple) or len(data) < 2:
        return None
    edges = list(data[1] if isinstance(data[1], list | tuple) and np.ndim(data[1][0]) else data[1:])
    fits = tuple(np.size(own) - 1 for own in edges) == np.shape(data[0])
    return (data[0], edges, None) if fits else None


def bin_table_of(data: Data, names: Sequence[str]) -> BinTable | None:
    """For what numpy.histogram, histogram2d and histogramdd return, and the histograms of hist and uproot."""
    if (parts := _parts_of(data)) is None:
        return None
    contents, edges, variances = parts
    names = names or list("xyz"[: len(edges)])
    if len(names) != len(edges):
        raise InputError(f"the histogram has {len(edges)} axes; give `columns` a name for each")
    columns = {"content": np.ma.filled(np.ma.asarray(contents, dtype=np.float64), np.nan).ravel()}
    is_weighted = variances is not None and not np.array_equal(variances, contents, equal_nan=True)
    if is_weighted:
        columns["variance"] = np.asarray(variances, dtype=np.float64).ravel()
    for end, part in ("lo", slice(None, -1)), ("hi", slice(1, None)):
        grids = np.meshgrid(*(np.asarray(own, dtype=np.float64)[part] for own in edges), indexing="ij")
        columns |= {f"{name}_{end}": grid.ravel() for name, grid in zip(names, grids, strict=True)}
    is_finite = np.all([np.isfinite(columns[f"{name}_{end}"]) for name in names for end in ("lo", "hi")], 0)
    columns = {header: column[is_finite] for header, column in columns.items()}
    return BinTable(columns, {name: (f"{name}_lo", f"{name}_hi") for name in names}, is_weighted)


def template_of(
    name: str, data: Data
) -> tuple[str, list[float], list[float], list[float], list[tuple[str, list[str]]]]:
    """From a histogram with one axis, or a table with the columns lo, hi and count, and any keys."""
    if (bins := bin_table_of(data, ["x"])) is not None:
        data = {"lo": bins.columns["x_lo"], "hi": bins.columns["x_hi"], "count": bins.columns["content"]}
    headers = list(headers_of(data) or [])
    if not {"lo", "hi", "count"} <= set(headers):
        raise InputError(
            f"the template '{name}' must be a path, a histogram, or a table with the columns lo, hi and count"
        )
    lo, hi, count = (
        np.ma.filled(np.ma.asarray(to_host(data[header]), dtype=np.float64), np.nan).tolist()
        for header in ("lo", "hi", "count")
    )
    keys = [
        (str(header), [key_text(key) for key in to_host(data[header])])
        for header in headers
        if header not in ("lo", "hi", "count")
    ]
    return name, lo, hi, count, keys

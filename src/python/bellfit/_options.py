"""Options as Python writes them, turned into the library's own."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from math import inf
from os import PathLike, fspath
from typing import Any, Literal, TypedDict, TypeVar

import numpy as np

from . import _core
from ._histograms import template_of
from ._tables import Data, cells_of, headers_of

Bounds = tuple[float | None, float | None]
Window = Mapping[str, Bounds] | Bounds | None
"""By column, or one pair for all of them. None is an open end."""
Exclude = Mapping[str, Bounds | Sequence[Bounds]] | Bounds | Sequence[Bounds] | None
"""One range or several, by column, or for the only one."""
Earlier = Data
"""The result of an earlier fit, or the path of its table."""
BinSizes = float | Mapping[str, float] | None
"""One number for all observed columns, or one for each by its name."""
Grid = Mapping[str, tuple[float, float, int]]
Precision = Literal["double", "single"]

_Number = TypeVar("_Number")

# Options of the command line that are methods here.
_ELSEWHERE = {
    "members": "Likelihood(...).members()",
    "sweights": "Likelihood(...).sweights()",
    "output": "the result's write(path)",
    "curves": "the result's curves()",
    "report": "the result's report(path)",
    "no_header": "header=False",
    **dict.fromkeys(
        ("plot", "log_y", "bins", "title", "x_label"), "the result's svg(path, ...) or plot(ax, ...)"
    ),
}


class ModelOptions(TypedDict, total=False):
    model: str
    shape: str | Sequence[str] | Mapping[str, str]
    """Your own, as "plummer(a=1)=r/(1+(r/a)^2)^2" or {"plummer(a=1)": "r/(1+(r/a)^2)^2"}."""
    template: Mapping[str, Data]
    """Each is a path, a histogram, or a table with the columns lo, hi and count, and any keys."""
    extended: bool
    covariance: Literal["full", "diag", "spherical", "tied"]
    parameter: Mapping[str, float]
    tie: Mapping[str, str]
    fix: Mapping[str, float | Earlier]
    start: Mapping[str, float | Earlier]
    limit: Mapping[str, Bounds]
    constrain: Mapping[str, tuple[float, float] | Earlier]
    share: str | Sequence[str]
    """The parameters that all samples of `split_by` share. In any option, "NAME[key]" is one sample's."""
    efficiency: str


def number_of(value: Any) -> float:
    """Also of a result's column that has one row."""
    if isinstance(value, bool | np.bool_):
        raise _core.InputError(f"{value} is not a number. To hold a parameter, give `fix` its value")
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError) as error:
        raise _core.InputError(f"{value!r} is not a number") from error


def sizes_of(given: BinSizes) -> list[tuple[str, float]]:
    if isinstance(given, Mapping):
        return [(name, number_of(size)) for name, size in given.items()]
    return [] if given is None else [("", number_of(given))]


def texts_of(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def formulas_of(option: str, given: Mapping[str, str] | None) -> list[tuple[str, str]]:
    if given is None:
        return []
    if not isinstance(given, Mapping) or not all(isinstance(text, str) for text in given.values()):
        raise _core.InputError(f"`{option}` takes a dict of names and texts, such as {{'r': 'a/b'}}")
    return list(given.items())


def _pair_of(pair: Any, lo: float = np.nan, hi: float = np.nan) -> tuple[float, float]:
    """`lo` and `hi` stand for None."""
    ends = [end or None for end in pair.split(":")] if isinstance(pair, str) else pair
    if not hasattr(ends, "__len__") or len(ends) != 2:
        raise _core.InputError(f"expected a pair of numbers, not {pair!r}")
    return lo if ends[0] is None else number_of(ends[0]), hi if ends[1] is None else number_of(ends[1])


def _range_of(bounds: Any) -> tuple[float, float]:
    return _pair_of(bounds, -inf, inf)


def _earlier_fit(table: Data) -> _core.EarlierFit:
    columns: list[tuple[str, Any]] = []
    for header in headers_of(table) or []:
        values, texts = cells_of(np.atleast_1d(table[header]))
        if texts is not None:
            columns.append((str(header), np.array([*texts, ""])[values].tolist()))
        else:
            columns.append(
                (str(header), values if values.dtype == np.float64 else values.astype(str).tolist())
            )
    return _core.EarlierFit(columns, len(columns[0][1]) if columns else 0)


def _values_of(
    given: Mapping[str, Any] | None, convert: Callable[[Any], _Number]
) -> list[tuple[str, _Number | _core.EarlierFit | str]]:
    def value_of(value: Any) -> _Number | _core.EarlierFit | str:
        if isinstance(value, PathLike):
            return f"@{fspath(value)}"
        if isinstance(value, str):
            return value
        if hasattr(value, "index") and getattr(value, "dtype", None) == np.dtype(object):
            value = dict(value)  # one row of a data frame
        return convert(value) if headers_of(value) is None else _earlier_fit(value)

    return [(name, value_of(value)) for name, value in (given or {}).items()]


def _shapes_of(given: str | Sequence[str] | Mapping[str, str]) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{head}={formula}" for head, formula in formulas_of("shape", given)]
    texts = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise _core.InputError("`shape` takes a formula as a text, such as 'plummer(a=1)=r/(1+(r/a)^2)^2'")
    return list(map(str, texts))


def make_model(
    model: str = "gauss",
    extended: bool = False,
    covariance: str = "full",
    parameter: Mapping[str, float] | None = None,
    tie: Mapping[str, str] | None = None,
    fix: Mapping[str, float | Earlier] | None = None,
    start: Mapping[str, float | Earlier] | None = None,
    limit: Mapping[str, Bounds] | None = None,
    constrain: Mapping[str, tuple[float, float] | Earlier] | None = None,
    shape: str | Sequence[str] | Mapping[str, str] = (),
    share: str | Sequence[str] = (),
    efficiency: str = "",
    template: Mapping[str, Data] | None = None,
) -> _core.Model:
    if not isinstance(model, str):
        raise _core.InputError("`model` is a text, such as 'gauss+exp'; give your own formula as `shape`")
    by_name = {"parameter": parameter, "fix": fix, "start": start, "limit": limit, "constrain": constrain}
    for option, given in by_name.items():
        if not hasattr(given, "items") and given:
            raise _core.InputError(f"`{option}` takes a dict, with the parameters' names as its keys")
    if not isinstance(template or {}, Mapping):
        raise _core.InputError("`template` takes a dict of names and histograms, such as {'mc': 'mc.csv'}")
    paths = {name: fspath(own) for name, own in (template or {}).items() if isinstance(own, str | PathLike)}
    return _core.Model(
        model,
        extended,
        covariance,
        [(name, number_of(value)) for name, value in (parameter or {}).items()],
        formulas_of("tie", tie),
        _values_of(fix, number_of),
        _values_of(start, number_of),
        [(name, _range_of(bounds)) for name, bounds in (limit or {}).items()],
        _values_of(constrain, _pair_of),
        _shapes_of(shape),
        texts_of(share),
        efficiency,
        [f"{name}={path}" for name, path in paths.items()],
        [template_of(name, own) for name, own in (template or {}).items() if name not in paths],
    )


def refuse_unknown_options(given: Mapping[str, Any], known: type) -> None:
    """`known` is a TypedDict."""
    for name in (name for name in given if name not in known.__annotations__):
        close = get_close_matches(name, known.__annotations__, 1)
        advice = (
            f"; use {_ELSEWHERE[name]}"
            if name in _ELSEWHERE
            else f"; did you mean `{close[0]}`?"
            if close
            else ""
        )
        raise TypeError(f"there is no option `{name}` here{advice}")


def refuse_unknown(
    option: str, given: Mapping[str, Any], names: Sequence[str], noun: str = "columns"
) -> None:
    if unknown := [name for name in given if name not in names]:
        raise _core.InputError(f"{option} names '{unknown[0]}', but the {noun} are: {', '.join(names)}")


def bounds_of(window: Window, names: Sequence[str]) -> list[tuple[float, float]]:
    by_name = window if isinstance(window, Mapping) else dict.fromkeys(names, window or (None, None))
    refuse_unknown("the window", by_name, names)
    return [_range_of(by_name.get(name, (None, None))) for name in names]


def gaps_of(exclude: Exclude, names: Sequence[str]) -> list[tuple[str, tuple[float, float]]]:
    if exclude is None:
        return []
    if not isinstance(exclude, Mapping) and len(names) > 1:
        raise _core.InputError("with several columns, `exclude` must name its own, as in {'x': (1, 2)}")
    by_name: Mapping[str, Any] = exclude if isinstance(exclude, Mapping) else {names[0]: exclude}
    refuse_unknown("`exclude`", by_name, names)
    lists = {name: [gaps] if len(gaps) and np.ndim(gaps[0]) == 0 else gaps for name, gaps in by_name.items()}
    return [(name, _range_of(gap)) for name, gaps in lists.items() for gap in gaps]


def axes_of(grid: Grid) -> list[tuple[str, float, float, int]]:
    axes = []
    for name, axis in grid.items():
        parts = [number_of(part) for part in (axis.split(":") if isinstance(axis, str) else axis)]
        if len(parts) != 3 or not parts[2].is_integer():
            raise _core.InputError(f"the grid of {name} must be (lo, hi, count), with a whole count")
        axes.append((name, parts[0], parts[1], int(parts[2])))
    return axes


def is_single(precision: Precision) -> bool:
    if precision not in ("double", "single"):
        raise _core.InputError(f"precision is 'double' or 'single', not {precision!r}")
    return precision == "single"

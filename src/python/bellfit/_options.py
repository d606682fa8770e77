"""Options as Python writes them, turned into the texts that the library reads."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Literal, TypedDict

from . import _core

Bounds = tuple[float | None, float | None]
Window = Mapping[str, Bounds] | Bounds | None
"""By column, or one pair for all of them. None is an open end."""
Grid = Mapping[str, tuple[float, float, int]]
Precision = Literal["double", "single"]


class ModelOptions(TypedDict, total=False):
    model: str
    extended: bool
    covariance: Literal["full", "diag", "spherical", "tied"]
    fix: Mapping[str, float]
    start: Mapping[str, float]
    limit: Mapping[str, Bounds]
    tie: Mapping[str, str]
    constrain: Mapping[str, tuple[float, float]]


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, tuple | list):
        return ":".join(map(_text, value))
    number = float(value)  # type: ignore[arg-type]
    return f"{number:.0f}" if number.is_integer() else repr(number)


def assignments(values: Mapping[str, object] | None) -> list[str]:
    """As in NAME=V, NAME=LO:HI and NAME=LO:HI:COUNT."""
    return [f"{name}={_text(value)}" for name, value in (values or {}).items()]


def make_model(
    model: str = "gauss",
    extended: bool = False,
    covariance: str = "full",
    fix: Mapping[str, float] | None = None,
    start: Mapping[str, float] | None = None,
    limit: Mapping[str, Bounds] | None = None,
    tie: Mapping[str, str] | None = None,
    constrain: Mapping[str, tuple[float, float]] | None = None,
) -> _core.Model:
    limits = {
        name: (None if lo == -inf else lo, None if hi == inf else hi)
        for name, (lo, hi) in (limit or {}).items()
    }
    fixes, starts, bounds, ties, constraints = map(assignments, (fix, start, limits, tie, constrain))
    return _core.Model(model, extended, covariance, fixes, starts, bounds, ties, constraints)


def bounds_of(window: Window, names: Sequence[str]) -> list[tuple[float, float]]:
    by_name = window if isinstance(window, Mapping) else dict.fromkeys(names, window or (None, None))
    if unknown := [name for name in by_name if name not in names]:
        raise _core.InputError(f"the window names '{unknown[0]}', but the columns are: {', '.join(names)}")
    pairs = [by_name.get(name, (None, None)) for name in names]
    return [(-inf if lo is None else float(lo), inf if hi is None else float(hi)) for lo, hi in pairs]


def is_single(precision: Precision) -> bool:
    if precision not in ("double", "single"):
        raise _core.InputError(f"precision is 'double' or 'single', not {precision!r}")
    return precision == "single"

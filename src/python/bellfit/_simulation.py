"""Drawing events, and fitting many drawn sets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._events import Request
from ._likelihood import FitOptions, make_fit, take_fit_options
from ._options import Exclude, ModelOptions, Window, bounds_of, gaps_of, make_model, number_of
from ._results import Columns, columns_of
from ._tables import Data, headers_of

if TYPE_CHECKING:
    from typing import Unpack


class SimulationOptions(ModelOptions, total=False):
    true: Mapping[str, float]
    true_from: Data
    """A result of `fit` with one row."""
    window: Window
    exclude: Exclude
    events: int
    errors_from: Data
    errors: Sequence[str]
    correlations: Sequence[str]


class OptionsOfToys(SimulationOptions, FitOptions):
    pass


def _values_in(
    fit: Data, names: list[str], bounds: list[tuple[float, float]], model: _core.Model
) -> dict[str, float]:
    """The model's parameters in the one row of a fit."""
    no_events = [np.empty(0)] * len(names)
    parameters = _core.Likelihood(
        names, no_events, bounds, [], [], [], None, False, [], model, "cpu", 1
    ).parameters()
    cells = {name: np.ravel(fit[name]) for name in parameters if name in (headers_of(fit) or fit)}
    if any(len(cell) != 1 for cell in cells.values()):
        raise _core.InputError("true_from must have just the row that holds the true values")
    return {name: cell[0] for name, cell in cells.items() if not np.isnan(cell[0])}


def _make_simulation(
    columns: str | Sequence[str],
    sets: int,
    seed: int,
    true: Mapping[str, float] | None = None,
    true_from: Data = None,
    window: Window = None,
    exclude: Exclude = None,
    events: int | None = None,
    errors_from: Data = None,
    errors: Sequence[str] = (),
    correlations: Sequence[str] = (),
    **model_options: Unpack[ModelOptions],
) -> _core.Simulation:
    names = [columns] if isinstance(columns, str) else list(columns)
    bounds, model = bounds_of(window, names), make_model(**model_options)
    truth = {**({} if true_from is None else _values_in(true_from, names, bounds, model)), **(true or {})}
    if (errors_from is None) != (not errors):
        raise _core.InputError("simulated events take their errors from a table; give errors_from and errors")
    errors, correlations = (
        [given] if isinstance(given, str) else list(given) for given in (errors, correlations)
    )
    pool = None
    if errors_from is not None:  # A selection needs observed columns, and the errors stand in for them.
        stand_ins = {f"error {c + 1}": name for c, name in enumerate(errors)}
        pool = Request(errors_from, stand_ins, errors=errors, correlations=correlations).select(threads=1)
    values = [(name, number_of(value)) for name, value in truth.items()]
    count = None if events is None else int(events)
    return _core.Simulation(
        names,
        bounds,
        gaps_of(exclude, names),
        model,
        values,
        count,
        int(sets),
        seed,
        pool,
        errors + correlations,
    )


def simulate(
    columns: str | Sequence[str] = "x",
    *,
    sets: int = 1,
    seed: int = 0,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[SimulationOptions],
) -> Columns:
    """`set`, the columns and any errors. A set depends on the seed and its number alone."""
    return columns_of(_core.simulate(_make_simulation(columns, sets, seed, **options), device, threads))


def toys(
    columns: str | Sequence[str] = "x",
    *,
    sets: int = 1000,
    summary: bool = False,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[OptionsOfToys],
) -> Columns:
    """A fit with its pulls for each set, or with `summary` a row for each parameter."""
    rest: Any = dict(options)
    fit_options = take_fit_options(rest)
    simulation = _make_simulation(columns, sets, fit_options.get("seed", 0), **rest)
    return columns_of(_core.toys(simulation, make_fit(**fit_options), summary, device, threads))

"""Drawing events, and fitting many drawn sets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._events import Request
from ._likelihood import FitOptions, make_fit, take_fit_options
from ._options import Exclude, ModelOptions, Window, bounds_of, gaps_of, make_model, number_of, refuse_unknown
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
    """A table, from a random row of which each event takes its errors and covariates."""
    errors: Sequence[str] | Mapping[str, str]
    correlations: Sequence[str]


class OptionsOfToys(SimulationOptions, FitOptions):
    pass


def _values_in(
    fit: Data, names: list[str], bounds: list[tuple[float, float]], model: _core.Model, covariates: list[str]
) -> dict[str, float]:
    """The model's parameters in the one row of a fit."""
    no_events = [np.empty(0)] * len(names)
    parameters = _core.Likelihood(
        names,
        no_events,
        bounds,
        [],
        [],
        [],
        None,
        False,
        [],
        [(name, np.empty(0)) for name in covariates],
        model,
        "cpu",
        1,
    ).parameters()
    cells = {name: np.ravel(fit[name]) for name in parameters if name in (headers_of(fit) or fit)}
    if any(len(cell) != 1 for cell in cells.values()):
        raise _core.InputError("true_from must have just the row that holds the true values")
    return {name: cell[0] for name, cell in cells.items() if not np.isnan(cell[0])}


def _errors_by_column(errors: Sequence[str] | Mapping[str, str], names: list[str]) -> dict[str, str]:
    if isinstance(errors, Mapping):
        refuse_unknown("`errors`", errors, names)
        return {name: errors[name] for name in names if name in errors}
    headers = [errors] if isinstance(errors, str) else list(errors)
    if headers and len(headers) != len(names):
        raise _core.InputError("the errors need a column for each observed one, or a dict for some")
    return dict(zip(names, headers, strict=False))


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
    errors: Sequence[str] | Mapping[str, str] = (),
    correlations: Sequence[str] = (),
    **model_options: Unpack[ModelOptions],
) -> _core.Simulation:
    names = [columns] if isinstance(columns, str) else list(columns)
    bounds, model = bounds_of(window, names), make_model(**model_options)
    covariates = [
        name
        for name in model.names_in_formulas()
        if name in (headers_of(errors_from) or []) and name not in names
    ]
    truth = {
        **({} if true_from is None else _values_in(true_from, names, bounds, model, covariates)),
        **(true or {}),
    }
    if (errors_from is None) != (not errors and not covariates):
        raise _core.InputError("simulated events take their errors from a table; give errors_from and errors")
    error_of = _errors_by_column(errors, names)
    correlations = [correlations] if isinstance(correlations, str) else list(correlations)
    pool = None
    if errors_from is not None:  # A selection needs observed columns, and zeros stand in for them.
        pool = Request(
            errors_from,
            {f"column {name}": "no value" for name in names},
            define={"no value": "0"},
            errors={f"column {name}": header for name, header in error_of.items()},
            correlations=correlations,
        ).select(1, covariates)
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
        [*error_of.values(), *correlations],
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
    """`set`, the columns, and any errors and covariates. A set depends on the seed and its number alone."""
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

"""Drawing events, and fitting many drawn sets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._columns import columns_of
from ._events import Request
from ._fits import FitOptions, make_fit, take_fit_options
from ._options import (
    Exclude,
    ModelOptions,
    Window,
    bounds_of,
    gaps_of,
    make_model,
    number_of,
    refuse_unknown,
    refuse_unknown_options,
)
from ._read import in_memory
from ._results import Result, Toys
from ._tables import Data, headers_of, key_text

if TYPE_CHECKING:
    from typing import Unpack


class SimulationOptions(ModelOptions, total=False):
    true: Mapping[str, float]
    true_from: Data
    """A result of `fit` with one row, or with one for each sample."""
    true_model: str
    """The sum that the sets are drawn from, and that `true` describes, where `model` is another."""
    split_by: str
    """The name of the column for the samples' keys."""
    samples: Iterable[Any]
    """Those keys. By default they are those of `true_from`, or those that `true` names."""
    binned: int | Mapping[str, int]
    """Draws histograms with so many equal bins of the window."""
    window: Window
    exclude: Exclude
    events: int
    errors_from: Data
    """A table, from a random row of which each event takes its errors and covariates."""
    errors: Sequence[str] | Mapping[str, str]
    correlations: Sequence[str]


class OptionsOfToys(SimulationOptions, FitOptions):
    pass


def _values_in(fit: Data, parameters: list[str], split_by: str) -> dict[str, float]:
    """Those of the parameters that a fit has: in its one row, or in one for each sample."""
    headers = list(headers_of(fit) or fit)
    has_keys = split_by in headers
    marks = [f"[{key_text(key)}]" for key in np.ravel(fit[split_by])] if has_keys else [""]
    wanted = set(parameters if has_keys or not split_by else (name.rpartition("[")[0] for name in parameters))
    values = {}
    for name in (name for name in headers if any(f"{name}{mark}" in wanted for mark in marks)):
        cells = np.ravel(fit[name])
        if len(cells) != len(set(marks)):
            raise _core.InputError(
                "true_from must have just the row that holds the true values, or one for each sample"
            )
        values.update(
            {name + mark: cell for mark, cell in zip(marks, cells, strict=True) if name + mark in wanted}
        )
    return {name: value for name, value in values.items() if not np.isnan(value)}


def _errors_by_column(errors: Sequence[str] | Mapping[str, str], names: list[str]) -> dict[str, str]:
    if isinstance(errors, Mapping):
        refuse_unknown("`errors`", errors, names)
        return {name: errors[name] for name in names if name in errors}
    headers = [errors] if isinstance(errors, str) else list(errors)
    if headers and len(headers) != len(names):
        raise _core.InputError("the errors need a column for each observed one, or a dict for some")
    return dict(zip(names, headers, strict=False))


def _bin_counts(binned: int | Mapping[str, int] | None, names: list[str]) -> list[int]:
    if not isinstance(binned, Mapping):
        return [] if binned is None else [int(binned)] * len(names)
    refuse_unknown("`binned`", binned, names)
    return [int(binned[name]) for name in names if name in binned]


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
    split_by: str = "",
    samples: Iterable[Any] = (),
    binned: int | Mapping[str, int] | None = None,
    true_model: str = "",
    **model_options: Unpack[ModelOptions],
) -> _core.Simulation:
    names = [columns] if isinstance(columns, str) else list(columns)
    true_from, errors_from = in_memory(true_from), in_memory(errors_from)
    bounds, model = bounds_of(window, names), make_model(**model_options)
    used = model.names_in_formulas()
    if true_model:
        drawn: ModelOptions = {**model_options, "model": true_model}
        used += make_model(**drawn).names_in_formulas()
    covariates = [name for name in used if name in (headers_of(errors_from) or []) and name not in names]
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
    keys = list(map(key_text, samples))
    if split_by and not keys and true_from is not None and split_by in (headers_of(true_from) or true_from):
        keys = list(dict.fromkeys(map(key_text, np.ravel(true_from[split_by]))))

    def with_truth(truth: Mapping[str, float]) -> _core.Simulation:
        return _core.Simulation(
            names,
            bounds,
            gaps_of(exclude, names),
            model,
            [(name, number_of(value)) for name, value in truth.items()],
            None if events is None else int(events),
            int(sets),
            seed,
            pool,
            [*error_of.values(), *correlations],
            split_by,
            keys,
            _bin_counts(binned, names),
            true_model,
        )

    given = true or {}
    if true_from is None:
        return with_truth(given)
    fitted = _values_in(true_from, _core.drawn_parameters(with_truth(given)), split_by)
    kept = {name: value for name, value in fitted.items() if name.rpartition("[")[0] not in given}
    return with_truth({**kept, **given})


def simulate(
    columns: str | Sequence[str] = "x",
    *,
    sets: int = 1,
    seed: int = 0,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[SimulationOptions],
) -> Result:
    """`set`, the columns, and any errors and covariates. A set depends on the seed and its number alone."""
    refuse_unknown_options(options, SimulationOptions)
    return Result(
        columns_of(_core.simulate(_make_simulation(columns, sets, seed, **options), device, threads))
    )


def toys(
    columns: str | Sequence[str] = "x",
    *,
    sets: int = 1000,
    summary: bool = False,
    device: str = "auto",
    threads: int = 0,
    **options: Unpack[OptionsOfToys],
) -> Result:
    """A fit with its pulls for each set, or with `summary` a row for each parameter."""
    refuse_unknown_options(options, OptionsOfToys)
    rest: Any = dict(options)
    fit_options = take_fit_options(rest)
    simulation = _make_simulation(columns, sets, fit_options.get("seed", 0), **rest)
    return Toys(columns_of(_core.toys(simulation, make_fit(**fit_options), summary, device, threads)))

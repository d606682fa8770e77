"""A model with its events."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Array, as_doubles, empty_beside, to_host, with_mask
from ._columns import LOG, Columns, columns_of
from ._events import EventOptions, Names, Request, Rows
from ._fits import FitOptions, Fits, make_fit
from ._options import (
    Grid,
    ModelOptions,
    Precision,
    axes_of,
    is_single,
    make_model,
    refuse_unknown,
    refuse_unknown_options,
)
from ._read import in_memory
from ._recipe import RECENT, Recipe
from ._results import Limits, Result, Scan
from ._sources import is_stream
from ._tables import Data, headers_of, key_text, numbers_of, refuse_absent, side_by_side

if TYPE_CHECKING:
    from typing import Unpack

_MOST_UNASKED_COVARIANCES = 1 << 18


class LikelihoodOptions(ModelOptions, EventOptions, total=False):
    device: str
    threads: int


def _load(
    arguments: dict[str, Any], is_quiet: bool = False, on_host: bool = False
) -> tuple[_core.Likelihood, Rows]:
    def among(options: type) -> dict[str, Any]:
        return {name: own for name, own in arguments.items() if name in options.__annotations__}

    request = Request(arguments["data"], arguments["columns"], is_quiet=is_quiet, **among(EventOptions))
    return request.load(
        make_model(**among(ModelOptions)),
        arguments.get("device", "auto"),
        arguments.get("threads", 0),
        on_host,
    )


def _on_host(recipe: Recipe) -> _core.Likelihood:
    """For pictures."""
    core, rows = _load({**recipe.given(), "device": "cpu"}, is_quiet=True, on_host=True)
    recipe.check(rows.fingerprint)
    return core


class Likelihood:
    """A model and its events, which stay on the device between calls.

    Rows with a NaN, or outside the window, are left out. Arrays on a GPU stay there, unless rows are
    chosen by expressions or grouped. With device="auto", the size of the first call chooses the device.
    """

    def __init__(self, data: Data, columns: Names = None, **options: Unpack[LikelihoodOptions]) -> None:
        refuse_unknown_options(options, LikelihoodOptions)
        self._start({"data": data, "columns": columns, **options})
        columns_of(([], self._core.notes()))

    def _start(self, arguments: dict[str, Any], is_quiet: bool = False) -> None:
        self._core, self._rows = _load(arguments, is_quiet)
        self._recipe = Recipe(arguments, self._rows.fingerprint)
        self._has_warned = is_quiet
        self.parameters = tuple(self._core.parameters())
        """The free ones, in the order of an array of sets. Those of one sample are "NAME[key]"."""

    def __getstate__(self) -> Recipe:
        """A pickle holds the arguments, and so the data or their path."""
        if is_stream(self._recipe.arguments["data"]):
            raise _core.InputError(
                "a Likelihood of a stream does not pickle; make it from bellfit.read(stream)"
            )
        return Recipe(self._recipe.given(), self._recipe.fingerprint, holds_gpu_arrays=True)

    def __setstate__(self, recipe: Recipe) -> None:
        self._start(recipe.given(), is_quiet=True)
        recipe.check(self._rows.fingerprint)

    def __call__(self, sets: Data, precision: Precision = "double") -> Any:
        """log L, which is -inf for a set that is no model.

        An array of shape (n, parameters), or a data frame with the parameters' names, gives n values, on the
        device that it is on. One set gives one number. With groups, a last axis runs over them.
        """
        if self._group_axis() > (1,) and not self._has_warned:
            self._has_warned = True
            LOG.warning(
                "each group is scored apart, along a last axis; for a sampler, `total` gives their sum"
            )
        columns, shape = self._read(sets)
        results = empty_beside(columns[0] if columns else sets, int(np.prod(shape + self._group_axis())))
        self._core.score(columns, shape[0] if shape else 1, results, is_single(precision))
        return results.reshape(shape + self._group_axis())[()]

    def total(self, sets: Data, precision: Precision = "double") -> Any:
        """log L of all groups together, in host memory. A constraint that they share counts once."""
        sets = in_memory(sets)
        if self._group_keys() and set(self._group_keys()) <= set(headers_of(sets) or ()):
            raise _core.InputError(
                "`total` gives all groups one set, but these have keys; `evaluate` matches each to its group"
            )
        return self._scores(sets, 0, precision, is_summed=True)[..., 0][()]

    def evaluate(
        self,
        params: Data,
        *,
        map: Mapping[str, str] | None = None,
        gradient: bool = False,
        precision: Precision = "double",
    ) -> Result:
        """The table of sets, then `log_likelihood`, and with `gradient` the columns d_NAME.

        `map` names the column of a parameter that has another. If the table has the groups' keys, each row
        meets its own group, and otherwise every group.
        """
        params = in_memory(params)
        if (headers := headers_of(params)) is None:
            raise _core.InputError(
                "`params` is a table with named columns; call the Likelihood itself on an array"
            )
        table = {str(header): np.atleast_1d(with_mask(params[header])) for header in headers}
        refuse_unknown("`map`", map or {}, self.parameters, "parameters")
        if absent := [header for header in (map or {}).values() if header not in table]:
            raise refuse_absent(absent[0], headers)
        columns, (count,) = self._read({**table, **{name: table[own] for name, own in (map or {}).items()}})
        if self._rows.has_samples and list(self._rows.keys)[-1] in table:
            raise _core.InputError(
                "these sets have a row for each sample; call the Likelihood itself on them"
            )
        groups = self._groups_of(table)
        result = self._core.evaluate(columns, count, groups, int(gradient), is_single(precision), False)
        scores = columns_of(result, self._rows.keys)
        keys = {name: scores.pop(name) for name in self._group_keys()}
        times = 1 if groups else self._core.group_count()
        given = {name: np.repeat(own, times) for name, own in table.items() if name not in scores}
        return Result({**({} if groups else keys), **given, **scores})

    def gradient(self, sets: Data) -> NDArray[np.float64]:
        """Of log L, in host memory, with a last axis over the parameters."""
        return self._scores(sets, 1)[..., 1:]

    def hessian(self, sets: Data) -> NDArray[np.float64]:
        """Of log L, in host memory, with two last axes over the parameters."""
        triangle = self._scores(sets, 2)[..., 1 + len(self.parameters) :]
        places = np.arange(len(self.parameters))
        row, column = np.maximum.outer(places, places), np.minimum.outer(places, places)
        return triangle[..., row * (row + 1) // 2 + column]

    @property
    def cost(self) -> Cost:
        """For `iminuit.Minuit`."""
        return Cost(self)

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """Where a fit keeps each of the parameters."""
        return dict(zip(self.parameters, self._core.limits(), strict=True))

    def fit(self, **options: Unpack[FitOptions]) -> Fits:
        """A row for each group, or for each of its samples."""
        refuse_unknown_options(options, FitOptions)
        is_small = self._core.group_count() * len(self.parameters) ** 2 <= _MOST_UNASKED_COVARIANCES
        asked: FitOptions = {**options, "covariances": options.get("covariances", False) or is_small}
        columns = columns_of(self._core.fit(make_fit(**asked), False, False)[0], self._rows.keys)
        free = {name.partition("[")[0] for name in self.parameters} | set(self.parameters)
        return Fits(
            columns,
            list(self._rows.keys),
            options,
            [name for name in columns if name in free],
            RECENT.add(self._recipe),
            _on_host,
        )

    def members(self, starts: int = 0, seed: int = 0) -> Result:
        """p_LABEL at the best fit for each row of the data, and NaN for those left out."""
        (_, notes), members, _ = self._core.fit(make_fit(starts=starts, seed=seed), True, False)
        return self._by_row((members, notes))

    def sweights(self, starts: int = 0, seed: int = 0) -> Result:
        """sw_LABEL, sPlot's weights at the best fit, for each row of the data, and NaN for those left out."""
        (_, notes), _, sweights = self._core.fit(make_fit(starts=starts, seed=seed), False, True)
        return self._by_row((sweights, notes))

    def search(
        self,
        signal: str,
        grid: Grid | None = None,
        *,
        level: float = 0.95,
        toys: int = 0,
        starts: int = 0,
        seed: int = 0,
    ) -> Result:
        """The signal's significance and CLs limits, a row for each group and each point of the grid.

        `signal` is a component's label, or a `parameter` that scales it. With `toys`, so many take the place
        of the asymptotic formulae, and also give `p_global`.
        """
        axes = axes_of(grid or {})
        result = self._core.search(signal, axes, level, int(toys), starts, seed)
        return Limits(columns_of(result, self._rows.keys), self._group_keys(), axes, level, int(toys))

    def scan(
        self,
        grid: Grid,
        *,
        top: int = 0,
        profile: bool = False,
        precision: Precision = "double",
        starts: int = 0,
        seed: int = 0,
    ) -> Result:
        """`grid` gives (lo, hi, count) for each axis; the last varies fastest."""
        axes = axes_of(grid)
        result = self._core.scan(axes, top, profile, is_single(precision), starts, seed)
        has_weights = self._recipe.arguments.get("weights") is not None
        return Scan(columns_of(result, self._rows.keys), self._group_keys(), axes, top, has_weights)

    def _by_row(self, by_event: _core.Result) -> Result:
        return Result({name: self._rows.put_back(values) for name, values in columns_of(by_event).items()})

    def _group_keys(self) -> list[str]:
        return list(self._rows.keys)[: self._rows.group_keys]

    def _groups_of(self, table: Columns) -> list[int]:
        """The group of each of its rows, or none if it lacks a key."""
        names = self._group_keys()
        if not names or not all(name in table for name in names):
            return []
        one_set = [np.zeros(1)] * len(self.parameters)
        known = columns_of((self._core.evaluate(one_set, 1, [], 0, False, False)[0], []), self._rows.keys)

        def keys_in(columns: Columns) -> list[tuple[str, ...]]:
            return list(zip(*([key_text(key) for key in columns[name]] for name in names), strict=True))

        group_of = {key: group for group, key in enumerate(keys_in(known))}
        wanted = keys_in(table)
        if unknown := [key for key in wanted if key not in group_of]:
            raise _core.InputError(f"the data have no group with the key {', '.join(unknown[0])}")
        return [group_of[key] for key in wanted]

    def _group_axis(self) -> tuple[int, ...]:
        return (self._core.group_count(),) if self._rows.group_keys else ()

    def _read(self, sets: Data) -> tuple[list[Array], tuple[int, ...]]:
        """A column for each parameter, and the shape of the sets: (n,), or () for one."""
        sets = in_memory(sets)
        if hasattr(sets, "keys") and getattr(sets, "ndim", None) == 1:
            sets = dict(sets)  # A row of a data frame goes by its names too.
        if self._rows.has_samples and (split_by := list(self._rows.keys)[-1]) in (headers_of(sets) or []):
            sets = side_by_side(sets, split_by, self.parameters)
        if headers_of(sets) is not None and self.parameters:
            columns = [numbers_of(sets, name) for name in self.parameters]
            return [column.reshape(-1) for column in columns], tuple(columns[0].shape[:1])
        array = as_doubles(sets)
        if array.ndim not in (1, 2) or array.shape[-1] != len(self.parameters):
            raise _core.InputError(
                f"sets of shape {tuple(array.shape)} lack a last axis for: {', '.join(self.parameters)}"
            )
        return [array[..., p].reshape(-1) for p in range(array.shape[-1])], tuple(array.shape[:-1])

    def _scores(
        self, sets: Data, order: int, precision: Precision = "double", is_summed: bool = False
    ) -> NDArray[np.float64]:
        """log L and its derivatives up to that order, along a last axis."""
        columns, shape = self._read(sets)
        table, _ = self._core.evaluate(
            list(map(to_host, columns)), shape[0] if shape else 1, [], order, is_single(precision), is_summed
        )
        scores = np.stack([values for _, values, _ in table[self._rows.group_keys :]], axis=-1)
        if is_summed:
            return np.asarray(scores.reshape(*shape, self._core.group_count(), scores.shape[-1]).sum(axis=-2))
        return scores.reshape(*shape, *self._group_axis(), scores.shape[-1])


class Cost:
    """-log L as `iminuit.Minuit` takes it, with the parameters' names and limits, and the gradient.

    It takes the parameters one by one or as an array. Groups share them, as in `Likelihood.total`.
    """

    errordef = 0.5

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._parameters = {
            name: None if ends == (-inf, inf) else ends for name, ends in likelihood.limits.items()
        }

    def __call__(self, *parameters: Any) -> float:
        return -float(self._likelihood.total(np.ravel(parameters)))

    def grad(self, *parameters: Any) -> NDArray[np.float64]:
        """Of the cost."""
        return -self._likelihood._scores(np.ravel(parameters), 1, is_summed=True)[1:]

"""Scoring, scanning and fitting events."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Array, as_doubles, empty_beside, to_host
from ._events import Choice, EventOptions, Names, Request
from ._options import (
    BinSizes,
    Exclude,
    Grid,
    ModelOptions,
    Precision,
    Window,
    axes_of,
    formulas_of,
    is_single,
    make_model,
)
from ._results import Columns, columns_of
from ._tables import Data, headers_of, numbers_of, side_by_side

if TYPE_CHECKING:
    from typing import Unpack


class LikelihoodOptions(ModelOptions, EventOptions, total=False):
    device: str
    threads: int


class FitOptions(TypedDict, total=False):
    intervals: bool
    level: float | None
    significance: str
    gof: bool
    covariances: bool
    starts: int
    seed: int
    derive: Mapping[str, str]
    bootstrap: int
    """The number of refits for NAME_boot_err, NAME_boot_lo and NAME_boot_hi."""


class OptionsOfFit(LikelihoodOptions, FitOptions):
    pass


def make_fit(
    intervals: bool = False,
    level: float | None = None,
    significance: str = "",
    gof: bool = False,
    covariances: bool = False,
    starts: int = 0,
    seed: int = 0,
    derive: Mapping[str, str] | None = None,
    bootstrap: int = 0,
) -> _core.Fit:
    formulas = [f"`{name}`={formula}" for name, formula in formulas_of("derive", derive)]
    return _core.Fit(intervals, level, significance, gof, covariances, starts, seed, formulas, int(bootstrap))


def take_fit_options(options: Any) -> FitOptions:
    """Removes them from a dict of options."""
    taken: Any = {name: options.pop(name) for name in FitOptions.__annotations__ if name in options}
    return taken  # type: ignore[no-any-return]


class Likelihood:
    """A model and its events, which stay on the device between calls.

    Rows with a NaN, or outside the window, are left out. Arrays on a GPU stay there, unless rows are
    chosen by expressions or grouped. With device="auto", the size of the first call chooses the device.
    """

    def __init__(
        self,
        data: Data,
        columns: Names = None,
        *,
        define: Mapping[str, str] | None = None,
        where: str | Sequence[str] = (),
        window: Window = None,
        exclude: Exclude = None,
        errors: Choice = None,
        correlations: Choice = None,
        counts: Choice = None,
        weights: Choice = None,
        group_by: Choice = None,
        bin_by: Mapping[str, Sequence[float]] | None = None,
        split_by: str | Array = None,
        optional: str | Sequence[str] = (),
        edges: Mapping[str, tuple[str, str]] | None = None,
        bin_width: BinSizes = None,
        binned: BinSizes = None,
        variances: Choice = None,
        device: str = "auto",
        threads: int = 0,
        **model: Unpack[ModelOptions],
    ) -> None:
        request = Request(
            data,
            columns,
            define=define,
            where=where,
            window=window,
            exclude=exclude,
            errors=errors,
            correlations=correlations,
            counts=counts,
            weights=weights,
            group_by=group_by,
            bin_by=bin_by,
            split_by=split_by,
            optional=optional,
            edges=edges,
            bin_width=bin_width,
            binned=binned,
            variances=variances,
        )
        self._core, self._rows = request.load(make_model(**model), device, threads)
        columns_of(([], self._core.notes()))
        self.parameters = tuple(self._core.parameters())
        """The free ones, in the order of an array of sets. Those of one sample are "NAME[key]"."""

    def __call__(self, sets: Data, precision: Precision = "double") -> Any:
        """log L, which is -inf for a set that is no model.

        An array of shape (n, parameters), or a data frame with the parameters' names, gives n values, on the
        device that it is on. One set gives one number. With groups, a last axis runs over them.
        """
        columns, shape = self._read(sets)
        results = empty_beside(columns[0] if columns else sets, int(np.prod(shape + self._group_axis())))
        self._core.score(columns, shape[0] if shape else 1, results, is_single(precision))
        return results.reshape(shape + self._group_axis())[()]

    def gradient(self, sets: Data) -> NDArray[np.float64]:
        """Of log L, in host memory, with a last axis over the parameters."""
        return self._differentiate(sets, hessian=False)

    def hessian(self, sets: Data) -> NDArray[np.float64]:
        """Of log L, in host memory, with two last axes over the parameters."""
        triangle = self._differentiate(sets, hessian=True)[..., len(self.parameters) :]
        places = np.arange(len(self.parameters))
        row, column = np.maximum.outer(places, places), np.minimum.outer(places, places)
        return triangle[..., row * (row + 1) // 2 + column]

    @property
    def cost(self) -> Cost:
        return Cost(self)

    def fit(self, **options: Unpack[FitOptions]) -> Columns:
        """A row for each group, or for each of its samples."""
        result, _, _ = self._core.fit(make_fit(**options), False, False)
        return columns_of(result, self._rows.keys)

    def members(self, starts: int = 0, seed: int = 0) -> Columns:
        """p_LABEL at the best fit for each row of the data, and NaN for those left out."""
        (_, notes), members, _ = self._core.fit(make_fit(starts=starts, seed=seed), True, False)
        return self._by_row((members, notes))

    def sweights(self, starts: int = 0, seed: int = 0) -> Columns:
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
    ) -> Columns:
        """The signal's significance and CLs limits, a row for each group and each point of the grid.

        `signal` is a component's label, or a `parameter` that scales it. With `toys`, so many take the place
        of the asymptotic formulae, and also give `p_global`.
        """
        result = self._core.search(signal, axes_of(grid or {}), level, int(toys), starts, seed)
        return columns_of(result, self._rows.keys)

    def scan(
        self,
        grid: Grid,
        *,
        top: int = 0,
        profile: bool = False,
        precision: Precision = "double",
        starts: int = 0,
        seed: int = 0,
    ) -> Columns:
        """`grid` gives (lo, hi, count) for each axis; the last varies fastest."""
        result = self._core.scan(axes_of(grid), top, profile, is_single(precision), starts, seed)
        return columns_of(result, self._rows.keys)

    def _by_row(self, by_event: _core.Result) -> Columns:
        return {name: self._rows.put_back(values) for name, values in columns_of(by_event).items()}

    def _group_axis(self) -> tuple[int, ...]:
        return (self._core.group_count(),) if self._rows.group_keys else ()

    def _read(self, sets: Data) -> tuple[list[Array], tuple[int, ...]]:
        """A column for each parameter, and the shape of the sets: (n,), or () for one."""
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

    def _differentiate(self, sets: Data, hessian: bool) -> NDArray[np.float64]:
        columns, shape = self._read(sets)
        table, _ = self._core.differentiate(list(map(to_host, columns)), shape[0] if shape else 1, hessian)
        derivatives = [values for _, values, _ in table[self._rows.group_keys + 1 :]]
        return np.stack(derivatives, axis=-1).reshape(*shape, *self._group_axis(), len(derivatives))


class Cost:
    """-log L as `iminuit.Minuit` takes it, with the parameters' names and the gradient.

    It takes the parameters one by one or as an array. Groups share them, and are summed.
    """

    errordef = 0.5

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._parameters = dict.fromkeys(likelihood.parameters)

    def __call__(self, *parameters: Any) -> float:
        return -float(np.sum(self._likelihood(np.ravel(parameters))))

    def grad(self, *parameters: Any) -> NDArray[np.float64]:
        by_group = np.atleast_2d(self._likelihood.gradient(np.ravel(parameters)))
        return np.asarray(-by_group.sum(axis=0))


def fit(data: Data, columns: Names = None, **options: Unpack[OptionsOfFit]) -> Columns:
    """The maximum likelihood with errors, a row for each group."""
    rest: Any = dict(options)
    fit_options = take_fit_options(rest)
    return Likelihood(data, columns, **rest).fit(**fit_options)


def scan(
    data: Data,
    columns: Names = None,
    *,
    grid: Grid,
    top: int = 0,
    profile: bool = False,
    precision: Precision = "double",
    starts: int = 0,
    seed: int = 0,
    **options: Unpack[LikelihoodOptions],
) -> Columns:
    """log L over a grid, which gives (lo, hi, count) for each axis. The last varies fastest."""
    likelihood = Likelihood(data, columns, **options)
    return likelihood.scan(grid, top=top, profile=profile, precision=precision, starts=starts, seed=seed)


def search(
    data: Data,
    columns: Names = None,
    *,
    signal: str,
    grid: Grid | None = None,
    level: float = 0.95,
    toys: int = 0,
    starts: int = 0,
    seed: int = 0,
    **options: Unpack[LikelihoodOptions],
) -> Columns:
    """A signal's significance and CLs limits at each point of a grid; see `Likelihood.search`."""
    likelihood = Likelihood(data, columns, **options)
    return likelihood.search(signal, grid, level=level, toys=toys, starts=starts, seed=seed)

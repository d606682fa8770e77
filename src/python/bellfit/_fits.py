"""The result of `fit`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _core, _display, _drawing
from ._columns import Columns, columns_of
from ._options import formulas_of
from ._recipe import Recipe
from ._results import AnyPath, PictureOptions, Result, picture_of, saved

if TYPE_CHECKING:
    from typing import Unpack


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


class Fits(Result):
    """A row for each group or sample. Its pictures choose the events again from the data that were fitted."""

    def __init__(
        self,
        columns: Columns,
        keys: Sequence[str],
        options: FitOptions,
        parameters: Sequence[str],
        recipe: Recipe,
        rebuild: Callable[[Recipe], _core.Likelihood],
    ) -> None:
        """Keeps `cov_` columns out of sight unless the options asked for them."""
        self._covariances = (
            {}
            if options.get("covariances")
            else {name: own for name, own in columns.items() if _is_covariance(name, parameters)}
        )
        super().__init__({name: own for name, own in columns.items() if name not in self._covariances}, keys)
        self._options = options
        self._recipe: Recipe | None = recipe
        self._rebuild = rebuild
        self.parameters = tuple(parameters)
        """The free ones, in the order of `covariance`."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no events."""
        return {**self.__dict__, "_recipe": None}

    def covariance(self) -> NDArray[np.float64]:
        """Of `parameters`, with the shape (rows, parameters, parameters). A sample's has its own copies."""
        known = {**self, **self._covariances}
        matrices = np.empty((len(self["status"]), len(self.parameters), len(self.parameters)))
        for i, a in enumerate(self.parameters):
            matrices[:, i, i] = self[f"{a}_err"] ** 2
            for j, b in enumerate(self.parameters[:i]):
                if (entries := known.get(f"cov_{b}__{a}", known.get(f"cov_{a}__{b}"))) is None:
                    raise _core.InputError(
                        "a batch this large keeps its covariances only with covariances=True"
                    )
                matrices[:, i, j] = matrices[:, j, i] = entries
        return matrices

    def curves(self, row: int | None = None, bins: int = 0) -> Result:
        """--curves: the data, the model and its components in each bin, of all rows or of one."""
        table = self._events().curves(self._table(), self._fit(), picture_of({"bins": bins}), row)
        columns = columns_of(table, dict.fromkeys(self._keys))
        return Result(columns, self._keys)

    def svg(
        self, path: AnyPath | None = None, row: int | None = None, **options: Unpack[PictureOptions]
    ) -> str:
        """The picture of --plot, or of one row in full. It is also saved if there is a path."""
        return saved(self._events().plot(self._table(), self._fit(), picture_of(options), row), path)

    def report(self, path: AnyPath, **options: Unpack[PictureOptions]) -> None:
        """--report: one page of HTML for checking many fits."""
        saved(self._events().report(self._table(), self._fit(), picture_of(options)), path)

    def plot(
        self, ax: Any = None, row: int = 0, column: str | None = None, **options: Unpack[PictureOptions]
    ) -> Any:
        """Draws one row's data and model in one column into a matplotlib axis, and returns that."""
        picture_of(options)
        curves = self.curves(row, options.get("bins", 0))
        if not np.any(is_drawn := curves["column"] == (column or curves["column"][0])):
            raise _core.InputError(
                f"no column '{column}'; the fit has: {', '.join(dict.fromkeys(curves['column']))}"
            )
        ax = _drawing.axis_or_new(ax)
        _drawing.draw_fit(ax, {name: own[is_drawn] for name, own in curves.items()})
        return _drawing.finish(ax, options)

    def _events(self) -> _core.Likelihood:
        if self._recipe is None:
            raise _core.InputError("a result from a pickle has no events to draw; fit them again")
        return self._rebuild(self._recipe)

    def _fit(self) -> _core.Fit:
        return make_fit(**self._options)

    def _svg(self, options: PictureOptions) -> str:
        return self.svg(**options)

    def _words(self) -> str:
        return _display.fits(self)


def _is_covariance(name: str, parameters: Sequence[str]) -> bool:
    return name.startswith("cov_") and name.rpartition("__")[2] in parameters

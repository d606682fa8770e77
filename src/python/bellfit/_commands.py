"""The commands that read events, each as one call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._events import Names
from ._fits import FitOptions, Fits, take_fit_options
from ._likelihood import Likelihood, LikelihoodOptions
from ._options import Grid, Precision, refuse_unknown_options
from ._results import Result
from ._tables import Data

if TYPE_CHECKING:
    from typing import Unpack


class OptionsOfFit(LikelihoodOptions, FitOptions):
    pass


def fit(data: Data, columns: Names = None, **options: Unpack[OptionsOfFit]) -> Fits:
    """The maximum likelihood with errors, a row for each group."""
    refuse_unknown_options(options, OptionsOfFit)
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
) -> Result:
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
) -> Result:
    """A signal's significance and CLs limits at each point of a grid; see `Likelihood.search`."""
    likelihood = Likelihood(data, columns, **options)
    return likelihood.search(signal, grid, level=level, toys=toys, starts=starts, seed=seed)


def evaluate(
    data: Data,
    columns: Names = None,
    *,
    params: Data,
    map: Mapping[str, str] | None = None,
    gradient: bool = False,
    precision: Precision = "double",
    **options: Unpack[LikelihoodOptions],
) -> Result:
    """`bellfit eval`: the table `params` with log L for each row; see `Likelihood.evaluate`."""
    return Likelihood(data, columns, **options).evaluate(
        params, map=map, gradient=gradient, precision=precision
    )

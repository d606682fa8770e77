from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, overload

from numpy.typing import NDArray

_Texts: TypeAlias = Sequence[str]
_Arrays: TypeAlias = Sequence[Any]
_Pair: TypeAlias = tuple[float, float]
_Grid: TypeAlias = Sequence[tuple[str, float, float, int]]
_Value = TypeVar("_Value")
_Named: TypeAlias = Sequence[tuple[str, _Value]]
Table: TypeAlias = list[tuple[str, NDArray[Any], list[str] | None]]
Result: TypeAlias = tuple[Table, list[str]]

__version__: str

class InputError(ValueError): ...
class RunError(RuntimeError): ...
class DeviceError(RunError): ...

class EarlierFit:
    def __init__(self, columns: _Named[NDArray[Any] | _Texts], rows: int, /) -> None: ...

class Source:
    def __init__(
        self,
        paths: Sequence[bytes],
        stream: Any,
        separator: str | None,
        decimal: str | None,
        has_header: bool,
        missing: _Texts,
        table: str,
        raw_text: bool,
        /,
    ) -> None: ...
    def names(self) -> list[str]: ...
    def read(self) -> Result: ...

class Picture:
    def __init__(self, log_y: bool, bins: int, title: str, x_label: str, /) -> None: ...

class Selection:
    def __init__(
        self,
        columns: _Named[str],
        define: _Named[str],
        where: _Texts,
        windows: _Named[_Pair],
        exclude: _Named[_Pair],
        group_by: _Texts,
        bin_by: _Named[Sequence[float]],
        counts: str,
        weights: str,
        errors: _Texts,
        correlations: _Texts,
        covariates: _Texts,
        split_by: str,
        optional: _Texts,
        edges: _Named[tuple[str, str]],
        bin_width: _Named[float],
        binned: _Named[float],
        variances: str,
        /,
    ) -> None: ...

class Selected:
    @overload
    def __init__(self, source: Source, selection: Selection, maps_rows: bool, threads: int, /) -> None: ...
    @overload
    def __init__(
        self,
        names: _Texts,
        fetch: Callable[[int], tuple[NDArray[Any], _Texts | None]],
        selection: Selection,
        threads: int,
        /,
    ) -> None: ...
    @property
    def notes(self) -> list[str]: ...
    def key_names(self) -> list[str]: ...
    def fingerprint(self) -> int: ...
    def key_texts(self, key: int, /) -> list[str]: ...
    def take_rows(self) -> tuple[NDArray[Any], NDArray[Any]]: ...

class Model:
    def __init__(
        self,
        model: str,
        extended: bool,
        covariance: str,
        parameter: _Named[float],
        tie: _Named[str],
        fix: _Named[float | EarlierFit | str],
        start: _Named[float | EarlierFit | str],
        limit: _Named[_Pair],
        constrain: _Named[_Pair | EarlierFit | str],
        shape: _Texts,
        share: _Texts,
        efficiency: str,
        template_files: _Texts,
        templates: Sequence[tuple[str, list[float], list[float], list[float], _Named[_Texts]]],
        /,
    ) -> None: ...
    def names_in_formulas(self) -> list[str]: ...

class Fit:
    def __init__(
        self,
        intervals: bool,
        level: float | None,
        significance: str,
        gof: bool,
        covariances: bool,
        starts: int,
        seed: int,
        derive: _Texts,
        bootstrap: int,
        /,
    ) -> None: ...

class Simulation:
    def __init__(
        self,
        columns: _Texts,
        window: Sequence[_Pair],
        exclude: _Named[_Pair],
        model: Model,
        truth: _Named[float],
        events: int | None,
        sets: int,
        seed: int,
        errors: Selected | None,
        error_names: _Texts,
        split_by: str,
        samples: _Texts,
        binned: Sequence[int],
        true_model: str,
        /,
    ) -> None: ...

class Likelihood:
    @overload
    def __init__(self, selected: Selected, model: Model, device: str, threads: int, /) -> None: ...
    @overload
    def __init__(
        self,
        names: _Texts,
        values: _Arrays,
        window: Sequence[_Pair],
        exclude: _Named[_Pair],
        errors: _Arrays,
        correlations: _Arrays,
        weights: Any | None,
        are_counts: bool,
        table_columns: _Texts,
        covariates: _Named[Any],
        model: Model,
        device: str,
        threads: int,
        /,
    ) -> None: ...
    def notes(self) -> list[str]: ...
    def group_count(self) -> int: ...
    def parameters(self) -> list[str]: ...
    def score(self, columns: _Arrays, count: int, results: Any, single: bool, /) -> None: ...
    def limits(self) -> list[_Pair]: ...
    def evaluate(
        self,
        columns: _Arrays,
        count: int,
        groups: Sequence[int],
        order: int,
        single: bool,
        shares_constraints: bool,
        /,
    ) -> Result: ...
    def plot(self, fits: EarlierFit, options: Fit, picture: Picture, row: int | None, /) -> str: ...
    def curves(self, fits: EarlierFit, options: Fit, picture: Picture, row: int | None, /) -> Result: ...
    def report(self, fits: EarlierFit, options: Fit, picture: Picture, /) -> str: ...
    def scan(
        self,
        grid: _Grid,
        top: int,
        profile: bool,
        single: bool,
        starts: int,
        seed: int,
        /,
    ) -> Result: ...
    def search(
        self,
        signal: str,
        grid: _Grid,
        level: float,
        toys: int,
        starts: int,
        seed: int,
        /,
    ) -> Result: ...
    def fit(
        self, options: Fit, with_members: bool, with_sweights: bool, /
    ) -> tuple[Result, Table, Table]: ...

def scan_plot(rows: EarlierFit, grid: _Grid, top: int, picture: Picture, has_weights: bool, /) -> str: ...
def limit_plot(rows: EarlierFit, grid: _Grid, level: float, toys: int, picture: Picture, /) -> str: ...
def pull_plot(rows: EarlierFit, picture: Picture, /) -> str: ...
def rounded_to_error(value: float, error: float, /) -> str: ...
def write(rows: EarlierFit, path: bytes, format: int, raw_text: bool, /) -> None: ...
def main(arguments: Sequence[bytes], /) -> int: ...
def drawn_parameters(simulation: Simulation, /) -> list[str]: ...
def simulate(simulation: Simulation, device: str, threads: int, /) -> Result: ...
def toys(simulation: Simulation, fit: Fit, summary: bool, device: str, threads: int, /) -> Result: ...
def devices() -> list[tuple[str, bool, str]]: ...
def shapes() -> list[tuple[str, list[str], str, list[str], str]]: ...
def fit_images(
    stack: Any, gain: float, offset: float, model: Model, fit: Fit, device: str, threads: int, /
) -> Result: ...

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Texts: TypeAlias = Sequence[str]
_Arrays: TypeAlias = Sequence[Any]
_Bounds: TypeAlias = Sequence[tuple[float, float]]
Table: TypeAlias = list[tuple[str, NDArray[Any], list[str] | None]]
Result: TypeAlias = tuple[Table, list[str]]

__version__: str

class InputError(ValueError): ...
class RunError(RuntimeError): ...
class DeviceError(RunError): ...

class Model:
    def __init__(
        self,
        model: str,
        extended: bool,
        covariance: str,
        fix: _Texts,
        start: _Texts,
        limit: _Texts,
        tie: _Texts,
        constrain: _Texts,
        /,
    ) -> None: ...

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
        /,
    ) -> None: ...

class Simulation:
    def __init__(
        self,
        columns: _Texts,
        window: _Bounds,
        model: Model,
        truth: _Texts,
        events: int | None,
        sets: int,
        seed: int,
        errors: _Arrays,
        correlations: _Arrays,
        error_names: _Texts,
        /,
    ) -> None: ...

class Likelihood:
    def __init__(
        self,
        names: _Texts,
        values: _Arrays,
        window: _Bounds,
        errors: _Arrays,
        correlations: _Arrays,
        weights: Any | None,
        are_counts: bool,
        group_starts: NDArray[Any],
        key_names: _Texts,
        model: Model,
        device: str,
        threads: int,
        /,
    ) -> None: ...
    def notes(self) -> list[str]: ...
    def parameters(self) -> list[str]: ...
    def score(self, columns: _Arrays, count: int, results: Any, single: bool, /) -> None: ...
    def differentiate(self, columns: _Arrays, count: int, hessian: bool, /) -> Result: ...
    def scan(
        self, grid: _Texts, top: int, profile: bool, single: bool, starts: int, seed: int, /
    ) -> Result: ...
    def fit(self, options: Fit, with_members: bool, /) -> tuple[Result, Table]: ...

def simulate(simulation: Simulation, device: str, threads: int, /) -> Result: ...
def toys(simulation: Simulation, fit: Fit, summary: bool, device: str, threads: int, /) -> Result: ...
def devices() -> list[tuple[str, bool, str]]: ...

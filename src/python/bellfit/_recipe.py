"""What a Likelihood was made from, so that it can be made again: for a pickle, or for a fit's picture."""

import weakref
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import is_on_gpu
from ._core import InputError

_MOST_CELLS = 1 << 25
"""That all results together keep alive for their pictures. A loop over many tables must not fill memory."""
_CELLS_OF_RECIPE = 1 << 10


def _is_table(value: Any) -> bool:
    return hasattr(value, "shape") or hasattr(value, "__arrow_c_stream__") or hasattr(value, "colnames")


def _cells_in(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_cells_in, value.values()))
    return (
        int(np.prod(value.shape))
        if hasattr(value, "shape")
        else len(value)
        if hasattr(value, "__len__")
        else 0
    )


def _weakly(value: Any, on_gpu_only: bool) -> Any:
    if isinstance(value, dict):
        return {name: _weakly(own, on_gpu_only) for name, own in value.items()}
    try:
        return weakref.ref(value) if (is_on_gpu(value) if on_gpu_only else _is_table(value)) else value
    except TypeError:
        return value


def _strongly(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _strongly(own) for name, own in value.items()}
    if isinstance(value, weakref.ref) and (value := value()) is None:
        raise InputError("this needs the data again, which are gone; keep them in a variable")
    return value


@dataclass
class Recipe:
    arguments: dict[str, Any]
    fingerprint: int | None
    holds_gpu_arrays: bool = False

    def __post_init__(self) -> None:
        if not self.holds_gpu_arrays:
            self.arguments = _weakly(self.arguments, on_gpu_only=True)

    def given(self) -> dict[str, Any]:
        return dict(_strongly(self.arguments))

    def check(self, fingerprint: int | None) -> None:
        if None not in (self.fingerprint, fingerprint) and self.fingerprint != fingerprint:
            raise InputError(
                "this needs the data again, but they have changed since, or were a stream that is used up"
            )


class _Recent:
    """The recipes of the last results, which alone hold their data strongly."""

    def __init__(self) -> None:
        self._held: deque[tuple[weakref.ref[Recipe], int]] = deque()
        self._cells = 0

    def add(self, recipe: Recipe) -> Recipe:
        """Gives a copy for a result."""
        own = Recipe(recipe.arguments, recipe.fingerprint)
        cells = max(_cells_in(own.arguments), _CELLS_OF_RECIPE)
        self._held.append((weakref.ref(own), cells))
        self._cells += cells
        while self._cells > _MOST_CELLS and self._held:
            oldest, cells = self._held.popleft()
            self._cells -= cells
            if (alive := oldest()) is not None:
                alive.arguments = _weakly(alive.arguments, on_gpu_only=False)
        return own


RECENT = _Recent()

"""The library's back end, through shim.cpp, and arrays on its device."""

import ctypes
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from .measure import Array, Settings, Tensor


@dataclass(frozen=True)
class Model:
    shapes: str
    columns: int
    parameters: int  # With the last fraction, which users do not see.
    extended: bool = False
    window: tuple[float, float] = (-inf, inf)
    errors: bool = False
    weights: bool = False
    image_side: int = 0  # If it is not 0, the model is that of `fit_images`.


class Fits:
    """Room for engine::FitColumns."""

    def __init__(self, settings: Settings, model: Model, groups: int, intervals: bool = False) -> None:
        self.groups = groups
        self.interval_drop = 0.5 if intervals else 0.0
        self.columns = np.zeros((4 + model.parameters * (4 if intervals else 2) + 2, groups))
        if settings.cuda:
            import torch

            self.columns = torch.from_numpy(self.columns).pin_memory().numpy()
        self.status, self.log_likelihood, _, self.iterations = self.columns[:4]
        self.values, self.errors = self.columns[4:-2].reshape(-1, model.parameters, groups)[:2]

    def summary(self) -> str:
        return f"{np.mean(self.status == 0):.2%} ok, {np.nanmean(self.iterations):.1f} iterations"


def resident(settings: Settings, array: Tensor) -> Tensor:
    if not settings.cuda:
        return array
    import torch

    tensor = torch.from_numpy(array).cuda()
    torch.cuda.synchronize()
    return tensor


def on_host(tensor: Tensor) -> Array:
    return np.asarray(tensor.cpu() if hasattr(tensor, "cpu") else tensor)


def to_c(value: object) -> object:
    if isinstance(value, int):
        return ctypes.c_int64(value)
    if isinstance(value, float):
        return ctypes.c_double(value)
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        return ctypes.c_void_p(value.ctypes.data)
    return ctypes.c_void_p(value.data_ptr()) if hasattr(value, "data_ptr") else value


class Engine:
    """One at a time in a process."""

    def __init__(self, settings: Settings, model: Model, threads: int | None = None) -> None:
        self._library = ctypes.CDLL(str(settings.build / "libbellfit_benchmark.so"))
        self._columns = model.columns
        self._threads = threads or settings.threads
        if model.image_side:
            self._call("open_spots", settings.cuda, self._threads, model.image_side)
            return
        shape = (model.shapes.encode(), model.extended, model.columns, *map(float, model.window))
        self._call("open", settings.cuda, self._threads, *shape, model.errors, model.weights)

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, f"bench_{name}")
        function.restype = ctypes.c_char_p
        if message := function(*map(to_c, arguments)):
            raise RuntimeError(message.decode())

    def load(
        self,
        values: Array,
        groups: int | NDArray[np.int64] = 1,
        errors: Array | None = None,
        correlations: Array | None = None,
        weights: Array | None = None,
    ) -> None:
        """`groups` is a number of equal ones, or their sizes."""
        sizes = np.full(groups, values.size // self._columns // groups) if isinstance(groups, int) else groups
        self._call("load", values, errors, correlations, weights, np.append(0, np.cumsum(sizes)), len(sizes))

    def load_images(self, stack: Tensor) -> None:
        self._call("load_images", stack, *stack.shape[:2])

    def fit_images(self, stack: Tensor) -> None:
        self._call("fit_images", stack, *stack.shape[:2], self._threads)

    def summarise(self) -> Array:
        """The means and the spreads of the first group."""
        moments = np.empty((2, self._columns))
        self._call("summarise", moments)
        return moments

    def evaluate(self, sets: Tensor, scores: Tensor, gradient: Tensor = None, single: bool = False) -> None:
        self._call("evaluate", sets, sets.shape[1], single, scores, gradient)

    def best_points(
        self, lo: Array, hi: Array, counts: list[int], most: int
    ) -> tuple[NDArray[np.int64], Array]:
        points, scores = np.zeros(most, np.int64), np.zeros(most)
        self._call("best_points", lo, hi, np.array(counts, np.int64), most, points, scores)
        return points, scores

    def fit(self, fits: Fits, starts: int = 0) -> None:
        self._call("fit", fits.groups, starts, fits.interval_drop, fits.columns, len(fits.columns))

    def simulate(self, truth: Array, mean_size: float, first_set: int, count: int) -> None:
        self._call("simulate", truth, mean_size, first_set, count)

"""The library of shapes."""

import numpy as np

from . import _core
from ._results import Result


def shapes() -> Result:
    """A row for each shape, as `bellfit shapes` prints it.

    z is (x - mean_x) / sigma_x, and u runs from -1 to 1 across the window.
    """
    rows = [
        (name, " ".join(parameters), density, "; ".join(limits), errors)
        for name, parameters, density, limits, errors in _core.shapes()
    ]
    names = ("shape", "parameters", "density", "limits", "errors")
    return Result(
        {
            name: np.array(cells, dtype=object)
            for name, cells in zip(names, zip(*rows, strict=True), strict=True)
        }
    )

"""A binned search by pyhf, with a free background and a constrained luminosity on the signal."""

import numpy as np
import pyhf

from ..measure import Array


def search(counts: Array, signal: Array, background: Array, luminosity_error: float) -> list[float]:
    """The significance, the limit and the five expected ones."""

    def sample(name: str, contents: Array, modifiers: dict[str, str]) -> dict[str, object]:
        listed = [{"name": own, "type": kind, "data": None} for own, kind in modifiers.items()]
        return {"name": name, "data": contents.tolist(), "modifiers": listed}

    samples = [
        sample("sig", signal, {"mu": "normfactor", "lumi": "lumi"}),
        sample("bkg", background, {"norm": "normfactor"}),
    ]
    luminosity = {
        "name": "lumi",
        "auxdata": [1],
        "sigmas": [luminosity_error],
        "bounds": [[0, 2]],
        "inits": [1],
    }
    pyhf.set_backend("numpy", pyhf.optimize.scipy_optimizer(tolerance=1e-10))
    model = pyhf.Model(
        {"channels": [{"name": "x", "samples": samples}], "parameters": [luminosity]}, poi_name="mu"
    )
    data = [*counts, *model.config.auxdata]
    observed, expected = pyhf.infer.intervals.upper_limits.upper_limit(data, model)
    start, bounds, fixed = (
        model.config.suggested_init(),
        model.config.suggested_bounds(),
        model.config.suggested_fixed(),
    )
    gain = pyhf.infer.test_statistics.q0(0, data, model, start, bounds, fixed)
    return [float(np.sqrt(gain)), float(observed), *map(float, expected)]

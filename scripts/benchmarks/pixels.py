"""Camera spots of 7 x 7 pixels, with pixel integrals and errors, and no starts given."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from .engine import Fits, Model, resident
from .fits import one_core
from .measure import Row, Settings, Timing, rate, rates, require_agreement

SIDE = 7
PHOTONS = 1000
BACKGROUND = 10
# Its parameters are both means, both sigmas, rho and both yields.
SPOT = Model("", columns=2, parameters=7, image_side=SIDE)


def pixels(settings: Settings) -> Timing:
    count = settings.size(cuda=1e6, cpu=2e4)
    random = np.random.default_rng(7)
    centres = SIDE // 2 + random.uniform(-0.5, 0.5, (2, count, 1))
    across, down = np.diff(ndtr(np.arange(SIDE + 1) - 0.5 - centres))
    images = random.poisson(PHOTONS * down[:, :, None] * across[:, None, :] + BACKGROUND).astype(np.int16)
    stack = resident(settings, images)
    engine, fits = one_core(settings, SPOT), Fits(settings, SPOT, count)

    def fit() -> None:
        engine.load_images(stack)
        engine.fit(fits)

    fit()
    require_agreement("the centres", fits.values[:2], centres[..., 0], 4 * fits.errors[:2], share=0.999)
    peer = None
    if settings.runs("jax") and settings.cuda:
        from .peers import spots_with_jax

        peer = spots_with_jax.fitter(images)
        values, errors = np.split(np.asarray(peer()), 2)
        require_agreement("the values", fits.values[:3], values[:3], 0.02 * errors[:3], share=0.999)
        require_agreement("the errors", fits.errors[:3], errors[:3], 0.02 * errors[:3], share=0.999)

    def timing() -> Iterator[Row]:
        ours, theirs = rates((count, fit), (count, peer))
        yield Row("pixels", "fits/s", ours, "JAX", theirs, note=fits.summary())
        yield Row("pixels, all of fit_images", "fits/s", rate(count, lambda: engine.fit_images(stack)))

    return timing

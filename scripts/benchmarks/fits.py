"""Many small fits. On the CPU bellfit gets one core, as its peers use."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .engine import Engine, Fits, Model
from .measure import Array, Row, Settings, Tensor, Timing, rate, rates, require_agreement
from .roofit import roofit_rate

EDGE = 5.0
PEAK = Model("gauss+flat", columns=1, parameters=4, window=(-EDGE, EDGE))
BLOBS = Model("2gauss", columns=2, parameters=12)
TOY = Model("sig:gauss+bkg:exp", columns=1, parameters=5, extended=True, window=(3.5, 3.9))
TOY_TRUTH = np.array([3.686, 0.03, 500, -1, 1500])


def one_core(settings: Settings, model: Model) -> Engine:
    return Engine(settings, model, threads=None if settings.cuda else 1)


def make_peaks(groups: int) -> Array:
    random = np.random.default_rng(6)
    shape = (groups, 200)
    peak = random.normal(random.uniform(-1, 1, (groups, 1)), random.uniform(0.3, 0.8, (groups, 1)), shape)
    return np.where(
        (random.random(shape) < 0.6) & (np.abs(peak) < EDGE), peak, random.uniform(-EDGE, EDGE, shape)
    )


def peak_peer(settings: Settings, groups: Array) -> Callable[[], Tensor] | None:
    """Its starting values are good ones, and made outside its time."""
    lower, median, upper = np.percentile(groups, [25, 50, 75], axis=1)
    starts = np.column_stack([median, (upper - lower) / 2.2, np.full(len(groups), 0.6)])
    if settings.cuda and settings.runs("jax", "optimistix"):
        from .peers import with_jax

        return with_jax.peak_fitter(groups, starts, EDGE)
    if not settings.cuda and settings.runs("iminuit", "numba"):
        from .peers import with_iminuit

        return with_iminuit.peak_fitter(groups, starts, EDGE)
    return None


def check_peaks(ours: Fits, peer_rows: Array) -> None:
    theirs, count = peer_rows.T, len(peer_rows)
    require_agreement("log L", ours.log_likelihood[:count], theirs[0], 1e-3, share=0.99)
    require_agreement("values", ours.values[:3, :count], theirs[1:4], 0.05 * theirs[4:], share=0.99)
    require_agreement("errors", ours.errors[:3, :count], theirs[4:], 0.02 * theirs[4:], share=0.99)


def peaks(settings: Settings) -> Timing:
    count, peer_count = settings.size(cuda=1e5, cpu=2e4), settings.size(cuda=1e5, cpu=1e3)
    groups = make_peaks(count)
    engine = one_core(settings, PEAK)
    engine.load(groups, count)
    fits, with_intervals = Fits(settings, PEAK, count), Fits(settings, PEAK, count, intervals=True)
    engine.fit(fits, starts=1)
    if peer := peak_peer(settings, groups[:peer_count]):
        check_peaks(fits, np.asarray(peer()))

    def timing() -> Iterator[Row]:
        ours, theirs = rates((count, partial(engine.fit, fits, 1)), (peer_count, peer))
        peer_name = "JAX + optimistix" if settings.cuda else "iminuit + numba"
        yield Row("fits", "fits/s", ours, peer_name, theirs, settings.target(cuda=4, cpu=30), fits.summary())
        for name, room, starts in ("default starts", fits, 0), ("one start, intervals", with_intervals, 1):
            yield Row(f"fits, {name}", "fits/s", rate(count, partial(engine.fit, room, starts)))

    return timing


def scikit_learn_fits(groups: Array) -> list[float]:
    from sklearn.mixture import GaussianMixture
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return [len(x) * GaussianMixture(2, tol=1e-8, random_state=0).fit(x).lower_bound_ for x in groups]


def mixtures(settings: Settings) -> Timing:
    count, peer_count = settings.size(cuda=1e5, cpu=4e3), settings.size(cuda=100, cpu=200)
    random = np.random.default_rng(7)
    events = random.standard_normal((2, count, 500)) + 4 * (random.random((count, 500)) < 0.4)
    engine = one_core(settings, BLOBS)
    engine.load(events, count)
    fits = Fits(settings, BLOBS, count)
    engine.fit(fits, starts=1)
    peer = None
    if settings.runs("sklearn"):
        peer = partial(scikit_learn_fits, events[:, :peer_count].transpose(1, 2, 0).copy())
        require_agreement("log L", fits.log_likelihood[:peer_count], peer(), 1e-3, share=0.99)

    def timing() -> Iterator[Row]:
        ours, theirs = rates((count, partial(engine.fit, fits, 1)), (peer_count, peer))
        yield Row("mixtures", "fits/s", ours, "scikit-learn", theirs, settings.target(cpu=10), fits.summary())

    return timing


def beside_roofit(settings: Settings, ours: Fits) -> float | None:
    lo, hi, mean, sigma, signal, slope, background = *TOY.window, *TOY_TRUTH
    factory = [
        f"Gaussian::peak(x[{lo},{hi}], mean[{mean},{lo},{hi}], sigma[{sigma},0.001,1])",
        f"Exponential::tail(x, slope[{slope},-20,20])",
        f"SUM::model(signal[{signal},0,1e4] * peak, background[{background},0,1e4] * tail)",
    ]
    names = ["mean", "sigma", "signal", "slope", "background"]
    return roofit_rate(settings, factory, names, ours.values, ours.errors)


def toys(settings: Settings) -> Timing:
    count = settings.size(cuda=1e5, cpu=2e3)
    engine = one_core(settings, TOY)
    fits = Fits(settings, TOY, count)
    simulate = partial(engine.simulate, TOY_TRUTH, float(TOY_TRUTH[2] + TOY_TRUTH[4]), 0, count)

    def study() -> None:
        simulate()
        engine.fit(fits)

    study()
    widths = np.nanstd((fits.values - TOY_TRUTH[:, None]) / fits.errors, axis=1)

    def timing() -> Iterator[Row]:
        note = f"{fits.summary()}, pull widths {widths.min():.3f} to {widths.max():.3f}"
        peer = (
            ("a fixed goal", 500_000.0, 1) if settings.cuda else ("RooFit", beside_roofit(settings, fits), 20)
        )
        yield Row("toys", "toys/s", rate(count, study), *peer, note)
        yield Row("toys, drawing only", "toys/s", rate(count, simulate))
        # Last, since a single fit that ends on a lesser maximum is enough to fail it.
        require_agreement("pull widths", widths, 1, 0.03 + 3 / np.sqrt(count))

    return timing

"""The events route, in two columns. The peers get each set's constants ready-made, outside their time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from .engine import Engine, Model, on_host, resident
from .measure import Array, Row, Settings, Tensor, Timing, rates, require_agreement
from .peers import formulas

EDGE = 5.0
GAUSS_FLAT = Model("gauss+flat", columns=2, parameters=7, window=(-EDGE, EDGE))


@dataclass(frozen=True)
class Case:
    name: str
    engine: Engine
    sets: Array
    formula: Callable[..., Tensor]
    constants: Array  # With the sets on the last axis.
    events: Array
    single: bool = False
    target: float | None = None
    # If the gradient is wanted: makes log L and the gradient of the first sets from the formula's result.
    chain_rule: Callable[[Array], Array] | None = None


def choose_peer(settings: Settings, case: Case) -> tuple[str, Callable[[], Tensor] | None]:
    if case.name == "events" and not settings.cuda:
        if not settings.runs("numba"):
            return "numba", None
        from .peers import with_numba

        return "numba", partial(with_numba.gauss_flat, case.constants, case.events)
    if not settings.runs("torch"):
        return "torch.compile", None
    from .peers import with_torch

    return "torch.compile", with_torch.compiled(
        settings, case.formula, case.constants, case.events, single=case.single
    )


def prepare(settings: Settings, case: Case) -> Timing:
    parameters, count = case.sets.shape
    results = resident(settings, np.zeros((1 + parameters if case.chain_rule else 1, count)))
    gradient = results[1:] if case.chain_rule else None
    evaluate = partial(case.engine.evaluate, resident(settings, case.sets), results[0], gradient, case.single)
    evaluate()
    events = case.events.shape[1]

    def check(what: str, result: Array) -> None:
        theirs = case.chain_rule(result) if case.chain_rule else result
        tolerance = 1e-4 if case.single else 1e-8 if case.chain_rule else 1e-10
        require_agreement(what, on_host(results)[:, : theirs.shape[-1]], theirs, tolerance * events)

    check("NumPy", case.formula(np, case.constants[..., :2], case.events))
    peer_name, peer = choose_peer(settings, case)
    if peer:
        check(peer_name, on_host(peer()))

    def timing() -> Iterator[Row]:
        pairs = count * events
        ours, theirs = rates((pairs, evaluate), (pairs, peer))
        yield Row(case.name, "pairs/s", ours, peer_name, theirs, case.target)

    return timing


def gauss_sets(settings: Settings, seed: int) -> Array:
    """Two means, two sigmas, rho and a fraction."""
    lo, hi = [-1, -1, 0.5, 0.5, -0.5, 0.2], [1, 1, 1.5, 1.5, 0.5, 0.8]
    return np.random.default_rng(seed).uniform(lo, hi, (4096 if settings.cuda else 2048, 6)).T.copy()


def log_mass_in_window(sets: Array) -> Array:
    mean_x, mean_y, sigma_x, sigma_y, rho, _ = sets[:, :, None]
    nodes, weights = np.polynomial.legendre.leggauss(96)
    u = (EDGE * nodes - mean_x) / sigma_x
    centre, spread = mean_y + rho * sigma_y * u, sigma_y * np.sqrt(1 - rho**2)
    inside = ndtr((EDGE - centre) / spread) - ndtr((-EDGE - centre) / spread)
    return np.array(np.log((inside * np.exp(-u * u / 2) / sigma_x) @ weights * EDGE / np.sqrt(2 * np.pi)))


def peak_constants(sets: Array) -> Array:
    mean_x, mean_y, sigma_x, sigma_y, rho, fraction = sets
    root = np.sqrt(1 - rho**2)
    xx, yx, yy = 1 / sigma_x, -rho / (sigma_x * root), 1 / (sigma_y * root)
    height = fraction * xx * yy / (2 * np.pi) / np.exp(log_mass_in_window(sets))
    return np.array([mean_x, mean_y, xx, yx, yy, height, (1 - fraction) / (2 * EDGE) ** 2])


def gradient_from_sums(all_sets: Array, events: int, sums: Array) -> Array:
    sets = all_sets[:, : sums.shape[1]]
    log_likelihood, share, u, v, uu, uv, vv = sums
    _, _, xx, yx, yy, height, floor = peak_constants(sets)
    # The offsets from the means are u / xx and (v - yx u / xx) / yy.
    by_constants = [
        xx * u + yx * v,
        yy * v,
        -uu / xx,
        -uv / xx,
        (yx * uv / xx - vv) / yy,
        share / height,
        (events - share) / floor,
    ]
    steps = 1e-5 * np.eye(len(sets))[:, :, None]
    jacobian = [(peak_constants(sets + step) - peak_constants(sets - step)) / 2e-5 for step in steps]
    return np.vstack([log_likelihood, np.einsum("pcs,cs->ps", jacobian, by_constants)])


def peak_case(settings: Settings, name: str, count: int, weighted: bool = False) -> Case:
    random = np.random.default_rng(3)
    peak = np.clip(random.standard_normal((2, count)), -EDGE, EDGE)
    events = np.where(random.random(count) < 0.6, peak, random.uniform(-EDGE, EDGE, (2, count)))
    weights = random.uniform(-0.2, 2, count) if weighted else None
    engine = Engine(settings, replace(GAUSS_FLAT, weights=weighted))
    engine.load(events, weights=weights)
    sets = gauss_sets(settings, seed=4)
    if weights is None:
        return Case(name, engine, sets, formulas.gauss_flat, peak_constants(sets), events)
    return Case(
        name, engine, sets, formulas.weighted_gauss_flat, peak_constants(sets), np.vstack([events, weights])
    )


def double(settings: Settings) -> Timing:
    case = peak_case(settings, "events", settings.size(cuda=2**20, cpu=2**16))
    return prepare(settings, replace(case, target=settings.target(cuda=2.5, cpu=5)))


def single(settings: Settings) -> Timing:
    case = peak_case(settings, "events-single", settings.size(cuda=2**20, cpu=2**16))
    return prepare(settings, replace(case, single=True, target=settings.target(cuda=3)))


def weighted(settings: Settings) -> Timing:
    return prepare(
        settings, peak_case(settings, "events-weights", settings.size(cuda=2**20, cpu=2**16), weighted=True)
    )


def gradient(settings: Settings) -> Timing:
    count = settings.size(cuda=2**18, cpu=2**14)
    case = peak_case(settings, "events-gradient", count)
    chain_rule = partial(gradient_from_sums, case.sets, count)
    return prepare(settings, replace(case, formula=formulas.gauss_flat_sums, chain_rule=chain_rule))


def with_errors(settings: Settings) -> Timing:
    count = settings.size(cuda=2**18, cpu=2**14)
    random = np.random.default_rng(5)
    values, errors = random.normal(0, 1.2, (2, count)), random.uniform(0.1, 0.6, (2, count))
    correlations = random.uniform(-0.6, 0.6, count)
    engine = Engine(settings, Model("3gauss", columns=2, parameters=18, errors=True))
    engine.load(values, errors=errors, correlations=correlations)

    sets = np.array([gauss_sets(settings, seed) for seed in range(3)])
    sets[:, 5] /= sets[:, 5].sum(0)
    constants = np.array(
        [[x, y, sx**2, sy**2, rho * sx * sy, share / (2 * np.pi)] for x, y, sx, sy, rho, share in sets]
    )
    events = np.vstack([values, errors**2, correlations * errors.prod(0)])
    table = sets.reshape(18, -1)[:-1]
    return prepare(
        settings, Case("events-errors", engine, table, formulas.gaussians_with_errors, constants, events)
    )

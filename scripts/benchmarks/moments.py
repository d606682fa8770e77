"""The moments route: one extended Gaussian in two columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .engine import Engine, Model, on_host, resident
from .measure import Array, Row, Settings, Timing, rate, rates, require_agreement
from .peers.formulas import extended_gauss

MODEL = Model("gauss", columns=2, parameters=6, extended=True)
EVENTS = 2500
# The ranges of the two means, the two sigmas, rho and the yield.
LO = np.array([4.0, 4.0, 0.5, 0.5, -0.5, 2000.0])
HI = np.array([6.0, 6.0, 2.0, 2.0, 0.8, 3000.0])


def make_events(count: int) -> Array:
    events = np.random.default_rng(1).standard_normal((2, count))
    events[1] += 0.3 * events[0]
    events += 5
    return events


def make_sets(count: int) -> Array:
    sets = np.random.default_rng(2).random((len(LO), count))
    sets *= (HI - LO)[:, None]
    sets += LO[:, None]
    return sets


def loaded(settings: Settings) -> tuple[Engine, Array]:
    """With the moments that the peer starts from."""
    events = make_events(EVENTS)
    engine = Engine(settings, MODEL)
    engine.load(events)
    (xx, xy), (_, yy) = np.cov(events, bias=True)
    return engine, np.array([EVENTS, *events.mean(1), xx, yy, xy])


def reduce(settings: Settings) -> Timing:
    events = make_events(settings.size(cuda=1e8, cpu=2e7))
    engine = Engine(settings, MODEL)
    engine.load(events)
    require_agreement("moments", engine.summarise(), [events.mean(1), events.std(1)], 1e-10)
    copy = None
    if settings.runs("torch"):
        from .peers import with_torch

        copy = with_torch.copy(settings, events)

    def timing() -> Iterator[Row]:
        ours, theirs = rates((events.nbytes, engine.summarise), (2 * events.nbytes, copy))
        yield Row("reduce", "B/s", ours, "copy, read + written", theirs, settings.target(cuda=0.7))

    return timing


def sets(settings: Settings) -> Timing:
    engine, moments = loaded(settings)
    count = settings.size(cuda=1e8, cpu=1e7)
    table, scores = resident(settings, make_sets(count)), resident(settings, np.zeros(count))
    evaluate = partial(engine.evaluate, table, scores)
    evaluate()
    expected = extended_gauss(np, on_host(table[:, ::997]), moments)
    require_agreement("NumPy's log L", on_host(scores[::997]), expected, 1e-7)
    peer = None
    if settings.runs("torch"):
        from .peers import with_torch

        peer = with_torch.compiled(settings, extended_gauss, table, moments)
        require_agreement("PyTorch's log L", on_host(scores), on_host(peer()), 1e-7)

    def timing() -> Iterator[Row]:
        ours, theirs = rates((count, evaluate), (count, peer))
        yield Row("sets", "sets/s", ours, "torch.compile", theirs, settings.target(cuda=1))

    return timing


def best_scores_near_maximum(moments: Array, counts: list[int], most: int) -> Array:
    count, mean_x, mean_y, xx, yy, xy = moments
    maximum = [mean_x, mean_y, np.sqrt(xx), np.sqrt(yy), xy / np.sqrt(xx * yy), count]
    axes = map(np.linspace, LO, HI, counts)
    near = [axis[np.argsort(np.abs(axis - best))[:most]] for axis, best in zip(axes, maximum, strict=True)]
    scores: Array = extended_gauss(np, np.meshgrid(*near, sparse=True), moments)
    return np.sort(scores.ravel())[: -most - 1 : -1]


def grid(settings: Settings) -> Timing:
    most = 10
    counts = [50, 50, 40, 40, 25, 100] if settings.cuda else [20, 20, 20, 20, 25, 25]
    counts[-1] = max(2, int(counts[-1] * settings.scale))
    engine, moments = loaded(settings)
    search = partial(engine.best_points, LO, HI, counts, most)
    require_agreement("the best points", search()[1], best_scores_near_maximum(moments, counts, most), 1e-7)
    table_size = settings.size(cuda=1e8, cpu=1e7)
    table, scores = resident(settings, make_sets(table_size)), resident(settings, np.zeros(table_size))

    def memory_note() -> str:
        if not settings.cuda:
            return ""
        import torch

        fresh, _ = loaded(settings)
        before = torch.cuda.mem_get_info()[0]
        fresh.best_points(LO, HI, counts, most)
        return f"holds {(before - torch.cuda.mem_get_info()[0]) / 1e6:.0f} MB of the GPU afterwards"

    def timing() -> Iterator[Row]:
        ours = rate(float(np.prod(counts)), search)
        from_table = rate(table_size, partial(engine.evaluate, table, scores))
        yield Row(
            "grid", "points/s", ours, "bellfit's own sets", from_table, settings.target(cuda=1), memory_note()
        )

    return timing

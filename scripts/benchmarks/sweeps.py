"""Rates along each axis of a problem's size, in which a point far below its neighbours is a cliff."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from .engine import Engine, Fits, Model, resident
from .fits import EDGE, PEAK, make_peaks
from .measure import Array, Job, Row, Settings, Timing

SPACING = 6.0


def quick_rate(work: float, job: Job) -> float:
    """By the faster of two runs, since the first also allocates. One is enough if it takes a second."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 1:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return work / min(times)


def blobs(columns: int, components: int, count: int) -> Array:
    """Unit Gaussians, SPACING apart in the first column."""
    events = np.random.default_rng(8).standard_normal((columns, count))
    events[0] += SPACING * (np.arange(count) % components)
    return events


def true_set(columns: int, components: int) -> Array:
    shape = np.concatenate([np.zeros(columns), np.ones(columns), np.zeros(columns * (columns - 1) // 2)])
    parts = np.tile(np.append(shape, 1 / components), (components, 1))
    parts[:, 0] = SPACING * np.arange(components)
    return parts.ravel()[:-1]


def mixture(columns: int, components: int) -> Model:
    return Model(f"{components}gauss", columns, len(true_set(columns, components)) + 1)


def scoring(settings: Settings, name: str, columns: int, components: int, events: int, sets: int) -> Row:
    engine = Engine(settings, mixture(columns, components))
    engine.load(blobs(columns, components, events))
    table = resident(settings, np.repeat(true_set(columns, components)[:, None], sets, axis=1))
    job = partial(engine.evaluate, table, resident(settings, np.zeros(sets)))
    return Row(name, "terms/s", quick_rate(events * sets * components, job))


def fitting(settings: Settings, name: str, model: Model, events: Array, sizes: Array) -> Row:
    engine = Engine(settings, model)
    engine.load(events, sizes.astype(np.int64))
    fits = Fits(settings, model, len(sizes))
    return Row(name, "events/s", quick_rate(sizes.sum(), partial(engine.fit, fits, 1)), note=fits.summary())


def model_sizes(settings: Settings) -> Iterator[Row]:
    shapes = [(columns, 2) for columns in range(1, 9)] + [(2, components) for components in (3, 4, 8, 16)]
    for columns, components in shapes:
        name = f"eval, {columns} columns, {components} components"
        yield scoring(settings, name, columns, components, settings.size(cuda=2**17, cpu=2**13), 2048)
    for columns, components in shapes:
        sizes = np.full(settings.size(cuda=4000 / components, cpu=100 / components), 500 * components)
        events = blobs(columns, components, sizes.sum())
        name = f"fit, {columns} columns, {components} components"
        yield fitting(settings, name, mixture(columns, components), events, sizes)


def group_sizes(settings: Settings) -> Iterator[Row]:
    total = settings.size(cuda=1e7, cpu=1e7)
    peaks = make_peaks(total // 200)
    events = np.clip(peaks - np.median(peaks, axis=1, keepdims=True), -EDGE, EDGE).ravel()
    for size in (3, 10, 30, 100, 1000, 10**4, 10**5, 10**6, 10**7):
        count = min(total // size, settings.size(cuda=2e5, cpu=2e4))
        if count > 0:
            yield fitting(
                settings, f"fit, groups of {size}", PEAK, events[: size * count], np.full(count, size)
            )
    sizes = np.append(np.full(total // 400, 200), total // 2).astype(np.float64)
    yield fitting(
        settings, "fit, groups of 200 and one of half the events", PEAK, events[: int(sizes.sum())], sizes
    )


def batch_sizes(settings: Settings) -> Iterator[Row]:
    for sets in (1, 10, 100, 1000, 10**4, 10**5, 10**6):
        events = min(10**7, settings.size(cuda=1e9, cpu=1e8) // sets)
        yield scoring(settings, f"eval, {sets} sets on {events} events", 2, 2, events, sets)


def sweep(settings: Settings) -> Timing:
    def timing() -> Iterator[Row]:
        for axis in batch_sizes, group_sizes, model_sizes:
            yield from axis(settings)

    return timing

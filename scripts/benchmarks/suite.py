"""Toys of several models, and the price of formulas. These time the program's own stage."""

import csv
import os
import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from .commands import run
from .measure import Array, Row, Settings, Timing, rate, rates, require_agreement
from .models import CORE_TAIL, EVENTS_WITHOUT_YIELDS, SUITE, Model, each
from .roofit import roofit_rate


def toys_of(model: Model) -> str:
    return f"toys {model.options_to_draw} {each('--true', model.truth)}"


def table_of(settings: Settings, arguments: str) -> dict[str, Array]:
    run(
        [
            str(settings.build / "bellfit"),
            *shlex.split(f"{arguments} --device {settings.device} -o table.csv"),
        ]
    )
    table = np.atleast_1d(np.genfromtxt("table.csv", delimiter=",", names=True, deletechars=""))
    return {name: table[name] for name in table.dtype.names or ()}


def toy_rate(settings: Settings, model: Model, from_truth: bool) -> tuple[float, float]:
    """On the CPU, of one core; and the share that failed. The time of a shorter run is taken off, and with it
    that of starting. On a GPU, that run must be long enough to start as many workers."""
    count = settings.size(cuda=2e6 if from_truth else 5e5, cpu=1000)
    few = settings.size(cuda=6e5 if from_truth else 3e5, cpu=10)
    options = [f"--starts 1 {each('--start', model.truth)}"] if from_truth else []
    options += [f"--device {settings.device}", "" if settings.cuda else "--threads 1"]
    arguments = shlex.split(f"{toys_of(model)} {' '.join(options)} --summary --verbose -o summary.csv")

    def seconds(sets: int) -> float:
        report = run([str(settings.build / "bellfit"), *arguments, f"--sets={sets}"])
        stages = dict(re.findall(r"bellfit: (\w+).*: ([\d.]+) s", report))
        return float(stages["drawing"]) - float(stages["starting"])

    seconds(few // 10 + 1)  # This fills the cache of kernels.
    taken = -median(seconds(few) - seconds(few + count) for _ in range(1 if settings.cuda else 3))
    with Path("summary.csv").open() as summary:
        return count / taken, float(next(csv.DictReader(summary))["failed"]) / (few + count)


def beside_roofit(settings: Settings, model: Model) -> float | None:
    if not model.factory:
        return None
    toys = table_of(settings, f"{toys_of(model)} --sets 1000")
    values, errors = (np.array([toys[name + end] for name in model.truth]) for end in ("", "_err"))
    return roofit_rate(settings, model.factory, [f"p{place}" for place in range(len(values))], values, errors)


def beside_jax(settings: Settings, name: str) -> float | None:
    """It only fits, and its sets all have the expected number of events."""
    if not settings.runs("jax", "optimistix"):
        return None
    from .peers.suite_with_jax import fitter

    model, sets = SUITE[name], 200
    yields = {own: value for own, value in model.truth.items() if own.endswith(".yield")}
    size = int(sum(yields.values())) or EVENTS_WITHOUT_YIELDS
    truth = {own: value for own, value in model.truth.items() if own not in yields}
    truth |= {own.replace(".yield", ".fraction"): value / size for own, value in list(yields.items())[:-1]}
    options = model.options.replace("--extended", "")
    events = table_of(settings, f"simulate {options} {each('--true', truth)} --events {size} --sets {sets}")
    os.rename("table.csv", "events.csv")
    ours = table_of(
        settings, f"fit events.csv {model.options} --group-by set --starts 1 {each('--start', model.truth)}"
    )
    columns = np.stack([own.reshape(sets, size) for column, own in events.items() if column != "set"], axis=1)
    # jax.hessian needs memory for each event and each pair of parameters.
    copies = min(100, 6400 / len(model.truth) ** 2)
    groups = np.tile(columns, (settings.size(cuda=copies, cpu=1), 1, 1))
    job = fitter(name, groups, np.array(list(model.truth.values()), dtype=float))
    require_agreement("log L", ours["log_likelihood"], np.asarray(job())[:sets, 0], 0.01, share=0.95)
    return rate(len(groups), job)


def suite(settings: Settings) -> Timing:
    peer = "JAX, fitting only" if settings.cuda else "RooFit"

    def timing() -> Iterator[Row]:
        # These come first, since JAX keeps most of the GPU's memory.
        own = {
            name: [toy_rate(settings, model, start) for start in (False, True)]
            for name, model in SUITE.items()
        }
        compared = []
        for name, model in SUITE.items():
            (searched, failed), (ours, _) = own[name]
            theirs = beside_jax(settings, name) if settings.cuda else beside_roofit(settings, model)
            compared += [(ours, theirs)] if theirs else []
            yield Row(f"{name}, from the truth", "toys/s", ours, peer, theirs, settings.target(3, 25))
            yield Row(
                f"{name}, default starts",
                "toys/s",
                searched,
                "from the truth",
                ours,
                1 / 3,
                f"{failed:.2%} failed",
            )
        if compared:
            ours, theirs = map(geometric_mean, zip(*compared, strict=True))
            yield Row("the suite's geometric mean", "toys/s", ours, peer, theirs, settings.target(5, 50))

    return timing


def ties(settings: Settings) -> Timing:
    equality = SUITE["core-tail"]
    formula = Model(f"{CORE_TAIL} --tie 'tail.mean_x=core.mean_x+0.01*core.sigma_x^2'", equality.truth)

    def timing() -> Iterator[Row]:
        for name, from_truth in ("from the truth", True), ("default starts", False):
            ours, theirs = (toy_rate(settings, model, from_truth)[0] for model in (formula, equality))
            yield Row(f"a tie by formula, {name}", "toys/s", ours, "an equality", theirs, 1 / 1.5)

    return timing


def cuts(settings: Settings) -> Timing:
    def command(arguments: str) -> list[str]:
        return [str(settings.build / "bellfit"), *shlex.split(f"{arguments} --quiet --device cpu")]

    truth = "--true mean_x=0 --true mean_y=0 --true sigma_x=1 --true sigma_y=1 --true rho_x_y=0.3"
    run(command(f"simulate -c x,y {truth} --events {settings.size(cuda=1e7, cpu=1e7)} -o events.csv"))
    plain = command("fit events.csv -c x,y -o plain.csv")
    formulas = "--define 'r=sqrt(x^2+y^2)' --where 'abs(x)<4 && (y>-3.5 || x*y>0) && r<5'"
    defined = command(f"fit events.csv {formulas} -c x,r -o defined.csv")
    size = Path("events.csv").stat().st_size

    def timing() -> Iterator[Row]:
        ours, theirs = rates((size, partial(run, defined)), (size, partial(run, plain)))
        yield Row("--define and --where", "B/s", ours, "the plain command", theirs, 1 / 1.3)

    return timing

"""Toys of several models, and the price of formulas. These time the program's own stage, and need no peer."""

import csv
import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from .commands import run
from .measure import Row, Settings, Timing, rates

ONE_COLUMN = "-c x --window x=-5:5 --extended"
BACKGROUND = {"bkg.slope_x": -0.1, "bkg.yield": 1500}


def peak(label: str, mean: float, sigma: float, events: float) -> dict[str, float]:
    return {f"{label}.mean_x": mean, f"{label}.sigma_x": sigma, f"{label}.yield": events}


CORE_TAIL = f"{ONE_COLUMN} --model core:gauss+tail:gauss+bkg:exp"
CORE_TAIL_TRUTH = peak("core", 0, 0.5, 600) | {"tail.sigma_x": 1.2, "tail.yield": 400} | BACKGROUND
SPOT_TRUTH = {"mean_x": 0, "mean_y": 1, "sigma_x": 0.5, "sigma_y": 0.7, "rho_x_y": 0.3, "fraction": 0.4}
MODELS: dict[str, tuple[str, dict[str, float]]] = {
    "peak": (f"{ONE_COLUMN} --model sig:gauss+bkg:exp", peak("sig", 0, 0.5, 500) | BACKGROUND),
    "ball": (
        f"{ONE_COLUMN} --model sig:crystalball+bkg:exp --fix sig.n=3",
        peak("sig", 0, 0.5, 500) | {"sig.alpha": 1.2} | BACKGROUND,
    ),
    "core-tail": (f"{CORE_TAIL} --tie tail.mean_x=core.mean_x", CORE_TAIL_TRUTH),
    "three-peaks": (
        f"{ONE_COLUMN} --model 3gauss+bkg:exp",
        peak("gauss1", -3, 0.4, 300) | peak("gauss2", 0, 0.5, 500) | peak("gauss3", 3, 0.6, 200) | BACKGROUND,
    ),
    "spot": (
        "-c x,y --window x=-5:5 --window y=-5:5 --model gauss+flat --events 2000",
        {f"gauss.{name}": value for name, value in SPOT_TRUTH.items()},
    ),
}


def toy_rate(
    settings: Settings, model: str, truth: dict[str, float], from_truth: bool
) -> tuple[float, float]:
    """On the CPU, of one core; and the share that failed. The time of a few toys, which is mostly that of
    starting the device, is taken off."""
    count = settings.size(cuda=1e6, cpu=1000)
    few = max(count // 100, 1)
    options = [f"--true {name}={value}" for name, value in truth.items()]
    if from_truth:
        options += ["--starts 1", *(f"--start {name}={value}" for name, value in truth.items())]
    options += [f"--device {settings.device}", "" if settings.cuda else "--threads 1"]
    arguments = shlex.split(f"toys {model} {' '.join(options)} --summary --verbose -o summary.csv")

    def seconds(sets: int) -> float:
        report = run([str(settings.build / "bellfit"), *arguments, f"--sets={sets}"])
        stages = dict(re.findall(r"bellfit: (\w+).*: ([\d.]+) s", report))
        return float(stages["drawing"]) - float(stages["starting"])

    taken = -median(seconds(few) - seconds(few + count) for _ in range(1 if settings.cuda else 3))
    with Path("summary.csv").open() as summary:
        return count / taken, float(next(csv.DictReader(summary))["failed"]) / (few + count)


def suite(settings: Settings) -> Timing:
    def timing() -> Iterator[Row]:
        for name, (model, truth) in MODELS.items():
            (ours, failed), (theirs, _) = (toy_rate(settings, model, truth, start) for start in (False, True))
            yield Row(name, "toys/s", ours, "one start at the truth", theirs, 1 / 3, f"{failed:.2%} failed")

    return timing


def ties(settings: Settings) -> Timing:
    equality, truth = MODELS["core-tail"]
    formula = f"{CORE_TAIL} --tie 'tail.mean_x=core.mean_x+0.01*core.sigma_x^2'"

    def timing() -> Iterator[Row]:
        for name, from_truth in ("from the truth", True), ("default starts", False):
            ours, theirs = (toy_rate(settings, model, truth, from_truth)[0] for model in (formula, equality))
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

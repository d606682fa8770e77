"""Toys of models whose shapes are formulas."""

import os
import shlex
import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from .commands import run
from .measure import Array, Row, Settings, Timing, rate, require_agreement
from .roofit import roofit_rate
from .suite import BACKGROUND, MODELS, ONE_COLUMN, toy_rate

Truth = dict[str, float]

DOUBLE_BALL = "--model sig:doublecb+bkg:chebyshev(2) --fix sig.n_left=3 --fix sig.n_right=5"
DOUBLE_BALL_SHAPES = {"sig.mean_x": 0, "sig.sigma_x": 0.5, "sig.alpha_left": 1.2, "sig.alpha_right": 1.5}
POLYNOMIAL = {"bkg.c1": -0.2, "bkg.c2": 0.1}
DOUBLE_BALL_TRUTH = DOUBLE_BALL_SHAPES | {"sig.yield": 2000} | POLYNOMIAL | {"bkg.yield": 1000}
DOUBLE_BALL_IN_ROOFIT = [
    "CrystalBall::peak(x[-5,5], mean[0,-5,5], sigma[0.5,0.01,5], left[1.2,0.05,10], 3,"
    " right[1.5,0.05,10], 5)",
    "Chebychev::floor(x, {c1[-0.2,-1,1], c2[0.1,-1,1]})",
    "SUM::model(signal[2000,0,1e4] * peak, background[1000,0,1e4] * floor)",
]
VOIGT = "--model sig:voigt+bkg:exp"
VOIGT_TRUTH = {"sig.mean_x": 0, "sig.width_x": 0.5, "sig.sigma_x": 0.4, "sig.yield": 2000} | BACKGROUND
VOIGT_IN_ROOFIT = [
    "Voigtian::peak(x[-5,5], mean[0,-5,5], width[0.5,0,5], sigma[0.4,0.01,5])",
    "Exponential::floor(x, slope[-0.1,-5,5])",
    "SUM::model(signal[2000,0,1e4] * peak, background[1500,0,1e4] * floor)",
]
BALL_FORMULA = (
    "ball(mean=0,sigma=0.5,alpha=1.2,n=3)=(x-mean)/sigma>-alpha ? exp(-((x-mean)/sigma)^2/2)"
    " : exp(-alpha^2/2)*(1-((x-mean)/sigma+alpha)*alpha/n)^(-n)"
)
TYPED_BALL = f"{ONE_COLUMN} --shape '{BALL_FORMULA}' --model sig:ball+bkg:exp --fix sig.n=3"


def each(option: str, values: Truth) -> str:
    return " ".join(f"{option} {name}={value}" for name, value in values.items())


def table_of(settings: Settings, arguments: str) -> dict[str, Array]:
    run(
        [
            str(settings.build / "bellfit"),
            *shlex.split(f"{arguments} --device {settings.device} -o table.csv"),
        ]
    )
    table = np.atleast_1d(np.genfromtxt("table.csv", delimiter=",", names=True, deletechars=""))
    return {name: table[name] for name in table.dtype.names or ()}


def beside_roofit(
    settings: Settings, model: str, truth: Truth, factory: list[str], names: str
) -> float | None:
    toys = table_of(settings, f"toys {model} {each('--true', truth)} --sets 1000")
    values, errors = (np.array([toys[name + end] for name in truth]) for end in ("", "_err"))
    return roofit_rate(settings, factory, names.split(), values, errors)


def beside_jax(settings: Settings) -> float | None:
    """It only fits, and its sets all have 3,000 events."""
    if not settings.runs("jax", "optimistix"):
        return None
    from .peers.double_ball_with_jax import fitter

    truth = each("--true", DOUBLE_BALL_SHAPES | POLYNOMIAL | {"sig.fraction": 2 / 3})
    events = table_of(
        settings, f"simulate -c x --window x=-5:5 {DOUBLE_BALL} {truth} --events 3000 --sets 200"
    )
    os.rename("table.csv", "events.csv")
    ours = table_of(settings, f"fit events.csv {ONE_COLUMN} {DOUBLE_BALL} --group-by set")
    groups = np.tile(events["x"].reshape(200, -1), (settings.size(cuda=100, cpu=1), 1))
    job = fitter(groups, np.array(list(DOUBLE_BALL_TRUTH.values())))
    require_agreement("log L", ours["log_likelihood"], np.asarray(job())[:200, 0], 0.01, share=0.95)
    return rate(len(groups), job)


def first_result(settings: Settings, truth: Truth) -> float:
    """The seconds that one toy takes, with no kernel in the cache."""
    os.environ["BELLFIT_CACHE"] = os.path.abspath("empty cache")
    start = time.perf_counter()
    table_of(settings, f"toys {TYPED_BALL} {each('--true', truth)} --sets 1")
    return time.perf_counter() - start


def shapes(settings: Settings) -> Timing:
    ball, ball_truth = MODELS["ball"]
    typed_truth = {
        name.replace("sig.mean_x", "sig.mean").replace("sig.sigma_x", "sig.sigma"): value
        for name, value in ball_truth.items()
    }
    double_ball, voigt = (f"{ONE_COLUMN} {model}" for model in (DOUBLE_BALL, VOIGT))
    ours = partial(toy_rate, settings, from_truth=True)

    def timing() -> Iterator[Row]:
        note = f"first result in {first_result(settings, typed_truth):.2f} s"
        typed, library = ours(TYPED_BALL, typed_truth)[0], ours(ball, ball_truth)[0]
        yield Row("ball, typed", "toys/s", typed, "crystalball", library, settings.target(1 / 2, 1 / 4), note)
        own, failed = ours(double_ball, DOUBLE_BALL_TRUTH)
        names = "mean sigma left right signal c1 c2 background"
        if settings.cuda:
            peer, theirs = "JAX, fitting only", beside_jax(settings)
        else:
            peer = "RooFit"
            theirs = beside_roofit(settings, double_ball, DOUBLE_BALL_TRUTH, DOUBLE_BALL_IN_ROOFIT, names)
        yield Row("double-ball", "toys/s", own, peer, theirs, settings.target(cpu=25), f"{failed:.2%} failed")
        own, failed = ours(voigt, VOIGT_TRUTH)
        theirs = beside_roofit(
            settings, voigt, VOIGT_TRUTH, VOIGT_IN_ROOFIT, "mean width sigma signal slope background"
        )
        yield Row("voigt", "toys/s", own, "RooFit", theirs, None, f"{failed:.2%} failed")

    return timing

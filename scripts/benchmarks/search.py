"""A search at 41 masses on the background of `peak`: with toys, and without beside RooStats and pyhf."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from statistics import median

import numpy as np

from .commands import bellfit, run
from .measure import PEERS, Array, Row, Settings, Timing, require_agreement

WINDOW = "-c x --window x=-5:5 --extended"
WIDTH = 0.5
MASSES = np.linspace(-4, 4, 41)
SEARCH = (
    f"search spectrum.csv {WINDOW} --model sig:gauss+bkg:exp --signal sig --fix sig.sigma_x={WIDTH} "
    f"--grid sig.mean_x={MASSES[0]}:{MASSES[-1]}:{len(MASSES)}"
)
LIMITS = ("limit", "expected_m2", "expected_m1", "expected", "expected_p1", "expected_p2")
MOST_SECONDS = 20


def found(*names: str) -> Array:
    """[row][name]"""
    table = np.atleast_1d(np.genfromtxt("search.csv", delimiter=",", names=True, deletechars=""))
    return np.column_stack([table[name] for name in names])


def seconds_of(settings: Settings, arguments: str) -> float:
    """The program's own stages, with the start of the device. A peer's start is not timed either."""
    report = run(bellfit(settings, f"{arguments} --device {settings.device} --verbose -o search.csv"))
    return sum(map(float, re.findall(r"(?:background|searching|toys): ([\d.]+) s", report)))


def listed(*rows: Array) -> str:
    return " against ".join(" ".join(f"{number:.4g}" for number in row) for row in rows)


def with_toys(settings: Settings) -> Row:
    """With so many events, the toys must confirm the asymptotic formulae."""
    toys = settings.size(cuda=1e4, cpu=200)
    seconds_of(settings, SEARCH)
    asymptotic = found(*LIMITS)
    seconds = median(
        seconds_of(settings, f"{SEARCH} --toys {toys}") for _ in range(3 if settings.cuda else 1)
    )
    require_agreement("the limits", found(*LIMITS) / asymptotic, 1, 0.02 + 4 / np.sqrt(toys), share=0.97)
    note = f"{seconds:.2f} s, {found('toys_failed').max():.0f} toys failed"
    allowed = settings.target(cuda=toys / MOST_SECONDS)
    return Row(
        f"search, {toys} toys",
        "toys/s",
        toys / seconds,
        f"{MOST_SECONDS} s" if allowed else "",
        allowed,
        1,
        note,
    )


def beside_roostats(settings: Settings) -> Row:
    one_core = "" if settings.cuda else "--threads 1"
    rate = len(MASSES) / median(seconds_of(settings, f"{SEARCH} {one_core}") for _ in range(5))
    if not (settings.peers and settings.root_python):
        return Row("search, asymptotic", "masses/s", rate)
    peer = [
        settings.root_python,
        str(PEERS / "search_with_roostats.py"),
        "spectrum.csv",
        str(WIDTH),
        *map(str, MASSES),
    ]
    study = json.loads(subprocess.run(peer, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    ours, theirs = found("significance", *LIMITS), np.array(study["rows"])
    require_agreement("the significances", ours[:, 0], theirs[:, 0], 0.02)
    require_agreement("the limits", ours[:, 1:-1] / theirs[:, 1:-1], 1, 0.01)
    # In a deficit RooStats ends its scan early, short of the highest band.
    require_agreement("the highest band", ours[:, -1] / theirs[:, -1], 1, 0.01, share=0.7)
    highest = np.argmax(ours[:, 0])
    note = f"at {MASSES[highest]:.1f}: {listed(ours[highest], theirs[highest])}"
    return Row(
        "search, asymptotic",
        "masses/s",
        rate,
        "RooStats",
        len(MASSES) / study["seconds"],
        settings.target(cpu=25),
        note,
    )


def beside_pyhf(settings: Settings) -> Row:
    from .peers.search_with_pyhf import search

    edges = np.linspace(-5, 5, 41)
    centres = (edges[1:] + edges[:-1]) / 2
    signal, background = np.exp(-((centres - 1) ** 2) / (2 * WIDTH**2)), np.exp(-0.1 * centres)
    signal, background = 50 * signal / signal.sum(), 1500 * background / background.sum()
    counts = np.random.default_rng(1).poisson(background + signal).astype(float)
    for name, contents in {"counts": counts, "sig": signal, "bkg": background}.items():
        table = np.column_stack([edges[:-1], edges[1:], contents])
        np.savetxt(f"{name}.csv", table, delimiter=",", header="lo,hi,count", comments="")
    seconds = seconds_of(
        settings,
        "search counts.csv --counts count --edges x=lo,hi --extended "
        "--template s=sig.csv --template b=bkg.csv "
        "--model sig:s+bkg:b --parameter mu=1 --parameter lumi=1 --constrain lumi=1:0.1 "
        "--tie sig.yield=50*mu*lumi --signal mu",
    )
    start = time.perf_counter()
    theirs = np.array(search(counts, signal, background, 0.1))
    their_seconds = time.perf_counter() - start
    ours = found("significance", *LIMITS)[0]
    require_agreement("the binned search", ours / theirs, 1, 0.005)
    return Row(
        "search, binned", "searches/s", 1 / seconds, "pyhf", 1 / their_seconds, note=listed(ours, theirs)
    )


def search(settings: Settings) -> Timing:
    run(
        bellfit(
            settings, f"simulate {WINDOW} --model exp --true slope_x=-0.1 --true yield=1500 -o spectrum.csv"
        )
    )

    def timing() -> Iterator[Row]:
        yield beside_roostats(settings)
        if settings.runs("pyhf"):
            yield beside_pyhf(settings)
        yield with_toys(settings)

    return timing

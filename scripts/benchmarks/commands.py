"""Whole commands, start-up included. They write their files in the current folder."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .measure import PEERS, Job, Row, Settings, Timing, rates, require_agreement
from .moments import EVENTS, make_events, make_sets


def bellfit(settings: Settings, arguments: str) -> list[str]:
    return [str(settings.build / "bellfit"), *arguments.split()]


def run(command: list[str]) -> str:
    """Returns what the command wrote to standard error."""
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(command)}: {result.stderr}")
    return result.stderr


def peak_memory(command: list[str]) -> int:
    """In bytes, and at least this process's own."""
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status != 0:
        raise RuntimeError(f"{' '.join(command)} failed")
    return usage.ru_maxrss * 1024


def small(settings: Settings) -> Timing:
    count = 4096
    save = partial(np.savetxt, fmt="%.17g", delimiter=",", comments="")
    save("events.csv", make_events(EVENTS).T, header="x,y")
    save("sets.csv", make_sets(count).T, header="mean_x,mean_y,sigma_x,sigma_y,rho_x_y,yield")
    ours = bellfit(settings, "eval events.csv -c x,y --extended --params sets.csv -o ours.csv --device auto")
    theirs = [
        sys.executable,
        "-m",
        f"{__package__}.{PEERS.name}.eval_with_numpy",
        "events.csv",
        "sets.csv",
        "theirs.csv",
    ]
    note = "used a GPU" if "cuda:" in run([*ours, "--verbose"]) else "used no GPU"
    run(theirs)
    load = partial(np.loadtxt, delimiter=",", skiprows=1)
    require_agreement("log L", load("ours.csv"), load("theirs.csv"), 1e-7)

    def timing() -> Iterator[Row]:
        our_rate, peer_rate = rates(
            (1, partial(run, ours)), (1, partial(run, theirs) if settings.peers else None)
        )
        yield Row("small", "runs/s", our_rate, "NumPy script", peer_rate, 5, note)

    return timing


def write_anew(path: str, write: Job) -> None:
    """Over an earlier file, bellfit would keep that one until the new one is whole, and polars would not."""
    Path(path).unlink(missing_ok=True)
    write()


def csv(settings: Settings) -> Timing:
    rows = settings.size(cuda=1e7, cpu=1e7)
    truth = " ".join(
        f"--true {value}" for value in ["mean_x=0", "mean_y=0", "sigma_x=1", "sigma_y=1", "rho_x_y=0.3"]
    )
    common = f"-c x,y --quiet --device cpu --threads {settings.threads}"
    simulate = bellfit(settings, f"simulate {common} --events {rows} {truth} -o events.csv")
    fit = bellfit(settings, f"fit events.csv {common} -o fit.csv")
    run(simulate)
    note = f"peak {peak_memory(fit) / 1e6:.0f} MB of {1.5 * 16 * rows / 1e6 + 200:.0f} allowed"
    size = Path("events.csv").stat().st_size
    read = write = None
    if settings.runs("polars"):
        import polars

        read = partial(polars.read_csv, "events.csv", columns=["x", "y"])
        frame = polars.read_csv("events.csv")
        write = partial(write_anew, "copy.csv", partial(frame.write_csv, "copy.csv"))
        fitted = polars.read_csv("fit.csv").select("events", "mean_x", "sigma_y").row(0)
        require_agreement(
            "the fit", fitted, [len(frame), frame["x"].to_numpy().mean(), frame["y"].to_numpy().std()], 1e-10
        )

    def timing() -> Iterator[Row]:
        ours, theirs = rates((size, partial(run, fit)), (size, read))
        yield Row("csv, fit", "B/s", ours, "polars, reading only", theirs, 1, note)
        ours, theirs = rates((size, partial(write_anew, "events.csv", partial(run, simulate))), (size, write))
        yield Row("csv, simulate", "B/s", ours, "polars, writing only", theirs, 0.8)

    return timing


def timed_once(name: str, unit: str, work: float, command: list[str]) -> Row:
    """With the time of each stage."""
    start = time.perf_counter()
    report = run([*command, "--verbose"])
    seconds = time.perf_counter() - start
    stages = [line.removeprefix("bellfit: ") for line in report.splitlines() if line.endswith(" s")]
    return Row(name, unit, work / seconds, note="; ".join([f"{seconds:.2f} s", *stages]))


def large_fit(settings: Settings) -> Timing:
    groups = settings.size(cuda=1e6, cpu=1e5)
    model = "-c x --model gauss+flat --window x=-5:5"
    truth = "--true gauss.mean_x=0 --true gauss.sigma_x=0.5 --true gauss.fraction=0.6"
    run(bellfit(settings, f"simulate {model} {truth} --events 200 --sets {groups} -o events.csv"))
    fit = bellfit(settings, f"fit events.csv {model} --group-by set --device {settings.device} -o fits.csv")

    def timing() -> Iterator[Row]:
        yield timed_once("large-fit", "groups/s", groups, fit)
        means = np.loadtxt("fits.csv", delimiter=",", skiprows=1, usecols=4, max_rows=10_000)
        require_agreement("the means", means.mean(), 0, 0.003)

    return timing


def large_eval(settings: Settings) -> Timing:
    """Six columns of simulated events serve as the sets."""
    count = settings.size(cuda=1e7, cpu=1e7)
    centres = {"mean_x": 5, "mean_y": 5, "sigma_x": 1, "sigma_y": 1, "rho_x_y": 0.3, "yield": EVENTS}
    truth = " ".join(
        f"--true mean_{name}={centre} --true sigma_{name}=0.01" for name, centre in centres.items()
    )
    run(
        bellfit(
            settings,
            f"simulate -c {','.join(centres)} --covariance diag {truth} --events {count} -o sets.csv",
        )
    )
    np.savetxt("events.csv", make_events(EVENTS).T, fmt="%.17g", delimiter=",", comments="", header="x,y")
    options = f"-c x,y --extended --params sets.csv --device {settings.device} -o scores.csv"

    def timing() -> Iterator[Row]:
        yield timed_once("large-eval", "sets/s", count, bellfit(settings, f"eval events.csv {options}"))

    return timing

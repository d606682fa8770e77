"""Whole commands, start-up included. They write their files in the current folder."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .measure import PEERS, Row, Settings, Timing, rate, require_agreement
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
        peer_rate = rate(1, partial(run, theirs) if settings.peers else None)
        yield Row("small", "runs/s", rate(1, partial(run, ours)), "NumPy script", peer_rate, 5, note)

    return timing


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
        write = partial(frame.write_csv, "copy.csv")
        fitted = polars.read_csv("fit.csv").select("events", "mean_x", "sigma_y").row(0)
        require_agreement(
            "the fit", fitted, [len(frame), frame["x"].to_numpy().mean(), frame["y"].to_numpy().std()], 1e-10
        )

    def timing() -> Iterator[Row]:
        yield Row(
            "csv, fit",
            "B/s",
            rate(size, partial(run, fit)),
            "polars, reading only",
            rate(size, read),
            1,
            note,
        )
        yield Row(
            "csv, simulate",
            "B/s",
            rate(size, partial(run, simulate)),
            "polars, writing only",
            rate(size, write),
            0.8,
        )

    return timing

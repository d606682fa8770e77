"""Samples of 200 events that share a width, beside separate fits of them and beside RooSimultaneous."""

import json
import re
import subprocess
from collections.abc import Iterator
from statistics import median

import numpy as np

from .commands import bellfit, peak_memory, run
from .measure import PEERS, Array, Row, Settings, Timing, require_agreement

MODEL = "-c x --window x=-5:5 --extended --model sig:gauss+bkg:exp"
TRUTH = {"sig.mean_x": 0, "sig.sigma_x": 0.5, "sig.yield": 100, "bkg.slope_x": -0.1, "bkg.yield": 100}
JOINT = "--split-by sample --share sig.sigma_x"
SEPARATE = "--group-by sample"
RUNS = 5


def draw(settings: Settings, samples: int, sets: int = 1) -> str:
    """Returns the name of the file."""
    path = f"{samples}_samples.csv"
    truth = " ".join(f"--true {name}={value}" for name, value in TRUTH.items())
    run(bellfit(settings, f"simulate {MODEL} {truth} --split-by sample=1..{samples} --sets {sets} -o {path}"))
    return path


def fit(settings: Settings, path: str, options: str) -> list[str]:
    return bellfit(settings, f"fit {path} {MODEL} {options} --device {settings.device} --verbose -o fits.csv")


def fitting_seconds(*commands: list[str], runs: int = RUNS) -> list[float]:
    """The program's own stage, without reading or starting the device. The commands take turns."""
    reports = [[run(command) for command in commands] for _ in range(runs)]
    return [
        median(float(re.findall(r"fitting.*: ([\d.]+) s", report)[0]) for report in own)
        for own in zip(*reports, strict=True)
    ]


def fitted(*names: str) -> list[Array]:
    table = np.genfromtxt("fits.csv", delimiter=",", names=True, deletechars="")
    return [table[name] for name in names]


def beside_separate_fits(settings: Settings, samples: int) -> Row:
    path = draw(settings, samples)
    theirs, ours = fitting_seconds(fit(settings, path, SEPARATE), fit(settings, path, JOINT))
    width, error = fitted("sig.sigma_x", "sig.sigma_x_err")
    # Each sample's own mean takes one of its 100 degrees of freedom, which narrows the width by about 0.5%.
    require_agreement("the shared width", width, TRUTH["sig.sigma_x"], 5 * error + 0.005)
    return Row(
        f"joint, {samples} samples", "samples/s", samples / ours, "separate fits", samples / theirs, 1 / 4
    )


def memory(settings: Settings) -> Row:
    most = settings.size(cuda=1e5, cpu=1e5)
    commands = {
        samples: fit(settings, draw(settings, samples), JOINT) for samples in (most // 4, most // 2, most)
    }
    peaks = [f"{peak_memory(command) / 1e6:.0f} MB for {samples}" for samples, command in commands.items()]
    seconds = float(re.findall(r"fitting.*: ([\d.]+) s", run(commands[most]))[0])
    return Row(f"joint, {most} samples", "samples/s", most / seconds, note=f"peak {', '.join(peaks)}")


def beside_roofit(settings: Settings) -> Row:
    """RooFit fits the first few sets, from the truth."""
    sets = settings.size(cuda=2e4, cpu=300)
    path = draw(settings, 10, sets)
    one_core = "" if settings.cuda else "--threads 1"
    (ours,) = fitting_seconds(fit(settings, path, f"{JOINT} --group-by set {one_core}"))
    row = Row("joint, 10 samples", "fits/s", sets / ours, "RooSimultaneous")
    if not (settings.peers and settings.root_python):
        return row
    peer = [settings.root_python, str(PEERS / "joint_with_roofit.py"), path, str(min(sets, 10))]
    study = json.loads(subprocess.run(peer, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    their_values, their_errors = np.transpose(study["widths"])
    values, errors = (
        column[::10][: len(their_values)] for column in fitted("sig.sigma_x", "sig.sigma_x_err")
    )
    require_agreement("the shared width", values, their_values, 0.05 * their_errors)
    require_agreement("its error", errors, their_errors, 0.02 * their_errors)
    return Row(row.workload, row.unit, row.rate, row.peer, len(values) / study["seconds"])


def joint(settings: Settings) -> Timing:
    def timing() -> Iterator[Row]:
        for samples in (100, 1000, 10_000):
            yield beside_separate_fits(settings, samples)
        yield beside_roofit(settings)
        yield memory(settings)

    return timing

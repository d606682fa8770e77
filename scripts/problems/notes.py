"""How many healthy fits get a note. Each toy is fitted on its own, as some notes need."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks.models import SUITE

# Labels that the suite gives to peaks which no option tells apart.
LABELS = {"core": "gauss1", "tail": "gauss2"}


def unlabelled(text: str) -> str:
    for label, name in LABELS.items():
        text = text.replace(f"{label}:", "").replace(f"{label}.", f"{name}.")
    return text


def count_notes(fit: list[str], folder: Path, toys: int, name: str) -> int:
    model, truth = SUITE[name].options_to_draw, SUITE[name].truth
    path = folder / f"{name}.csv"
    true_values = " ".join(f"--true {parameter}={value}" for parameter, value in truth.items())
    draw = [
        fit[0],
        "simulate",
        *shlex.split(unlabelled(f"{model} {true_values}")),
        "--device=cpu",
        "-o",
        str(path),
    ]
    fit = [*fit, str(path), *shlex.split(unlabelled(re.sub(r"--events \d+", "", model)))]
    count = 0
    for seed in range(toys):
        subprocess.run([*draw, f"--seed={seed}"], capture_output=True, check=True)
        lines = subprocess.run(fit, capture_output=True, text=True, check=False).stderr.splitlines()
        if notes := [line for line in lines if " 1 fit: " not in line]:
            print(name, seed, *notes, file=sys.stderr)
            count += 1
    return count

"""How often the default search ends below the maximum that is reached from the truth."""

import csv
import shlex
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .hard import HARD_FAMILIES
from .problem import Problem, draw_problem

SETS_OF_A_TRUTH = 10
TOLERANCE = 0.01
MAXIMA = ("ok", "at_limit")


@dataclass(frozen=True)
class Tally:
    family: str
    higher: int
    misses: list[str]


def fit_rows(command: list[str]) -> list[dict[str, str]]:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in (0, 3):
        raise RuntimeError(f"{shlex.join(command)}: {result.stderr}")
    return list(csv.DictReader(result.stdout.splitlines()))


def starts_at_truth(problem: Problem) -> list[str]:
    options = problem.recipe.options
    given = zip(options[::2], options[1::2], strict=True)
    held = {value.split("=")[0] for option, value in given if option in ("--fix", "--tie")}
    starts = zip(problem.names(), problem.truth(), strict=True)
    return ["--starts=1", *(f"--start={name}={value}" for name, value in starts if name not in held)]


def try_truth(fit: list[str], folder: Path, family: str, seed: int) -> Tally:
    """The file of its data sets stays in the folder if any is missed."""
    key = zlib.crc32(family.encode())
    random = np.random.default_rng([key, seed])
    recipe, count = HARD_FAMILIES[family](random)
    problems = [draw_problem(recipe, count, random) for _ in range(SETS_OF_A_TRUTH)]
    path = folder / f"{key:08x}-{seed}.csv"
    rows = np.vstack(
        [np.insert(problem.table()[1], 0, number, axis=1) for number, problem in enumerate(problems)]
    )
    np.savetxt(path, rows, fmt="%.12g", delimiter=",", header=f"set,{problems[0].table()[0]}", comments="")
    command = [*fit, str(path), "--group-by", "set", *problems[0].options()]
    higher, misses = 0, []
    for found, wanted in zip(
        fit_rows(command), fit_rows(command + starts_at_truth(problems[0])), strict=True
    ):
        if wanted["status"] not in MAXIMA:
            continue
        gain = float(found["log_likelihood"] or "-inf") - float(wanted["log_likelihood"])
        if found["status"] not in MAXIMA or gain < -TOLERANCE:
            verdict = f"{found['status']} {found.get('reason', '')}, log L {gain:+.3g}"
            misses.append(f"{family}, {count} events, set {found['set']}: {verdict}\n  {shlex.join(command)}")
        else:
            higher += gain > TOLERANCE
    if not misses:
        path.unlink()
    return Tally(family, higher, misses)

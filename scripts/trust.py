#!/usr/bin/env python3
"""Fits seeded random problems by bellfit, with its own starts, and by iminuit, started at the truth.

Where iminuit is valid, bellfit's log L must be no lower by more than 1e-3 in 99% of the problems, or the exit
status is 1. At the same maximum, values should agree to 0.05 of an error and errors to 2%.
"""

import argparse
import csv
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from iminuit import Minuit
from problems.families import FAMILIES
from problems.minuit import errors_of, minimise
from problems.problem import Problem, draw_problem

SIZES = [60, 150, 400, 1000, 5000]
SAME_LOG_LIKELIHOOD = 1e-3
# What can come of a problem, in the order of the table's columns.
INVALID = "iminuit invalid"
AGREE = "agree"
NO_ERRORS = "same log L, not ok"
HIGHER = "higher"
LOWER = "lower"
VALUES_DIFFER = "values differ"
ERRORS_DIFFER = "errors differ"
VERDICTS = [INVALID, AGREE, NO_ERRORS, HIGHER, LOWER, VALUES_DIFFER, ERRORS_DIFFER]


@dataclass(frozen=True)
class Outcome:
    family: str
    verdict: str
    detail: str


def fit_with_bellfit(command: list[str]) -> dict[str, str]:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in (0, 3):
        raise RuntimeError(f"{shlex.join(command)}: {result.stderr}")
    return next(csv.DictReader(result.stdout.splitlines()))


def judge(problem: Problem, row: dict[str, str], minuit: Minuit) -> tuple[str, str]:
    gain = float(row["log_likelihood"] or "-inf") + minuit.fval
    detail = f"{row['status']}, log L {gain:+.3g}"
    if not minuit.valid:
        return INVALID, detail
    if not abs(gain) <= SAME_LOG_LIKELIHOOD:
        return HIGHER if gain > 0 else LOWER, detail
    if row["status"] != "ok":
        return NO_ERRORS, detail
    errors = errors_of(problem, minuit)
    ours = np.array([[float(row[name]), float(row[f"{name}_err"])] for name in problem.names()]).T
    shift, ratio = np.max(np.abs(ours[0] - minuit.values) / errors), np.max(np.abs(ours[1] / errors - 1))
    detail += f", values {shift:.2g} errors apart, errors {ratio:.1%} apart"
    return VALUES_DIFFER if not shift <= 0.05 else ERRORS_DIFFER if not ratio <= 0.02 else AGREE, detail


def try_problem(arguments: argparse.Namespace, folder: Path, seed: int) -> Outcome:
    family = list(FAMILIES)[seed % len(FAMILIES)]
    random = np.random.default_rng(seed)
    problem = draw_problem(FAMILIES[family](random), SIZES[seed // len(FAMILIES) % len(SIZES)], random)
    path = folder / f"{seed}.csv"
    header, rows = problem.table()
    np.savetxt(path, rows, fmt="%.17g", delimiter=",", header=header, comments="")
    command = [
        str(arguments.program),
        "fit",
        str(path),
        *problem.options(),
        "--device",
        arguments.device,
        "--threads",
        "1",
    ]
    row, minuit = fit_with_bellfit(command), minimise(problem)
    verdict, detail = judge(problem, row, minuit)
    if verdict in (AGREE, INVALID):
        path.unlink()
    else:
        report = [
            shlex.join(command),
            f"{verdict}: {detail}",
            f"bellfit: {row}",
            f"iminuit:\n{minuit.params}",
            "",
        ]
        path.with_suffix(".txt").write_text("\n".join(report))
    return Outcome(family, verdict, f"seed {seed}, {family}, {len(rows)} events: {verdict}: {detail}")


def print_table(outcomes: list[Outcome]) -> None:
    print("| problems | count |", " | ".join(VERDICTS), "|\n" + "|---" * (2 + len(VERDICTS)) + "|")
    for family in [*FAMILIES, "all"]:
        counts = Counter(outcome.verdict for outcome in outcomes if family in (outcome.family, "all"))
        print(
            f"| {family} | {counts.total()} |", " | ".join(str(counts[verdict]) for verdict in VERDICTS), "|"
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).resolve().parent.parent / "build/bellfit"
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--problems", type=int, default=12 * len(SIZES) * len(FAMILIES))
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="processes; by default one a core")
    parser.add_argument(
        "--keep", type=Path, help="a folder for each disagreement's events, command and results"
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.problems)
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(arguments.jobs) as pool:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        outcomes = list(pool.map(partial(try_problem, arguments, folder), seeds))
    for outcome in outcomes:
        if outcome.verdict not in (AGREE, INVALID):
            print(outcome.detail, file=sys.stderr)
    print_table(outcomes)
    counts = Counter(outcome.verdict for outcome in outcomes)
    valid = len(outcomes) - counts[INVALID]
    print(f"\nlog L is no lower in {1 - counts[LOWER] / valid:.2%} of the {valid} where iminuit is valid.")
    return int(counts[LOWER] > 0.01 * valid)


if __name__ == "__main__":
    sys.exit(main())

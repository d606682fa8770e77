#!/usr/bin/env python3
"""Checks fits on seeded random problems. The exit status is 1 if a check misses its figure.

iminuit: bellfit with its own starts, against iminuit started at the truth. Where that is valid, bellfit's
log L must be no lower by more than 1e-3 in 99%. At the same maximum, values should agree to 0.05 of an error
and errors to 2%.

search: hard families, with the default starts against a start at the truth. At most 0.5% may be missed in
all, and 2% in any family.

notes: of the healthy toys of each model in the benchmarks' suite, fewer than 1% may get a note.

pulls: toys of each shape on a background, whose pulls must have a width within 0.05 of 1.
"""

import argparse
import shlex
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from benchmarks.models import SUITE
from iminuit import Minuit
from problems.families import FAMILIES
from problems.hard import HARD_FAMILIES
from problems.minuit import errors_of, minimise
from problems.misses import SETS_OF_A_TRUTH, fit_rows, try_truth
from problems.notes import count_notes
from problems.problem import Problem, draw_problem
from problems.pulls import report_pulls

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


def fit_command(arguments: argparse.Namespace) -> list[str]:
    return [str(arguments.program), "fit", "--device", arguments.device, "--threads", "1"]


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
    command = [*fit_command(arguments), str(path), *problem.options()]
    row, minuit = fit_rows(command)[0], minimise(problem)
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


def against_iminuit(arguments: argparse.Namespace, folder: Path, pool: ProcessPoolExecutor) -> bool:
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.problems)
    outcomes = list(pool.map(partial(try_problem, arguments, folder), seeds))
    for outcome in outcomes:
        if outcome.verdict not in (AGREE, INVALID):
            print(outcome.detail, file=sys.stderr)
    print_table(outcomes)
    counts = Counter(outcome.verdict for outcome in outcomes)
    valid = len(outcomes) - counts[INVALID]
    print(f"\nlog L is no lower in {1 - counts[LOWER] / valid:.2%} of the {valid} where iminuit is valid.")
    return counts[LOWER] <= 0.01 * valid


def search(arguments: argparse.Namespace, folder: Path, pool: ProcessPoolExecutor) -> bool:
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.truths)
    sets = arguments.truths * SETS_OF_A_TRUTH
    missed = []
    print("| family | data sets | missed | higher log L |\n|---|---|---|---|")
    for family in (name for name in HARD_FAMILIES if arguments.family in name):
        tallies = list(pool.map(partial(try_truth, fit_command(arguments), folder, family), seeds))
        misses = [miss for tally in tallies for miss in tally.misses]
        sys.stderr.writelines(f"{miss}\n" for miss in misses)
        print(f"| {family} | {sets} | {len(misses)} | {sum(tally.higher for tally in tallies)} |", flush=True)
        missed.append(len(misses) / sets)
    print(f"\n{np.mean(missed):.2%} are missed, and {max(missed):.1%} in the worst family.")
    return bool(np.mean(missed) <= 0.005 and max(missed) <= 0.02)


def notes(arguments: argparse.Namespace, folder: Path, pool: ProcessPoolExecutor) -> bool:
    counts = list(pool.map(partial(count_notes, fit_command(arguments), folder, arguments.toys), SUITE))
    for model, count in zip(SUITE, counts, strict=True):
        print(f"{model}: {count} of {arguments.toys} toys get a note")
    return bool(max(counts) < 0.01 * arguments.toys)


def pulls(arguments: argparse.Namespace, folder: Path, pool: ProcessPoolExecutor) -> bool:
    return report_pulls(str(arguments.program), 4 * arguments.toys)


CHECKS = {"iminuit": against_iminuit, "search": search, "notes": notes, "pulls": pulls}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", choices=list(CHECKS), action="append", help="by default all")
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).resolve().parent.parent / "build/bellfit"
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--problems", type=int, default=12 * len(SIZES) * len(FAMILIES), help="against iminuit"
    )
    parser.add_argument(
        "--truths", type=int, default=20, help=f"of a hard family, each with {SETS_OF_A_TRUTH} sets"
    )
    parser.add_argument("--family", default="", help="only the hard families whose names hold this")
    parser.add_argument(
        "--toys", type=int, default=1000, help="of each model for notes, and four times as many for pulls"
    )
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="processes; by default one a core")
    parser.add_argument(
        "--keep", type=Path, help="a folder for each disagreement's events, command and results"
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(arguments.jobs) as pool:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        passed = [CHECKS[check](arguments, folder, pool) for check in arguments.check or CHECKS]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())

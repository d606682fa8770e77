#!/usr/bin/env python3
"""Prints tests/engine/fit_references.inc: small data sets, with iminuit's values, errors and intervals."""

from collections.abc import Iterable
from textwrap import fill

import numpy as np
from problems.families import FAMILIES
from problems.minuit import errors_of, minimise
from problems.problem import draw_problem
from problems.shapes import Array

SIZES = {
    "gauss cut by a window, 2 columns": 80,
    "gauss+exp": 150,
    "gauss+flat, 2 columns": 100,
    "crystalball": 300,
    "2gauss": 200,
    "gauss with errors, 2 columns": 60,
    "gauss+flat with errors": 150,
    "gauss+exp with weights": 150,
}


def listed(numbers: Iterable[float]) -> str:
    return "{" + ", ".join(f"{number:.10g}" for number in numbers) + "}"


def columns(table: Array) -> str:
    return "{" + ", ".join(map(listed, table.T)) + "}"


def reference(family: str, count: int, seed: int = 1) -> str:
    random = np.random.default_rng(seed)
    problem = draw_problem(FAMILIES[family](random), count, random, decimals=2)
    minuit = minimise(problem)
    if not minuit.valid:
        return reference(family, count, seed + 1)
    errors = errors_of(problem, minuit)
    intervals = [] if problem.recipe.weighted else list(minuit.minos().merrors.values())
    at_limit = any(interval.at_lower_limit or interval.at_upper_limit for interval in intervals)
    if at_limit or not all(interval.is_valid for interval in intervals):
        return reference(family, count, seed + 1)
    fields = [
        f'"{"+".join(problem.shapes)}"',
        str(problem.recipe.extended).lower(),
        "{"
        + ", ".join(listed(problem.space.window) for _ in problem.space.columns if problem.space.window)
        + "}",
        *map(columns, [problem.events, problem.errors, problem.correlations, problem.weights]),
        f"{-minuit.fval:.10g}",
        listed(minuit.values),
        listed(errors),
        listed(interval.min + interval.lower for interval in intervals),
        listed(interval.min + interval.upper for interval in intervals),
    ]
    return f"// {family}\n" + fill("{" + ", ".join(fields) + "},", 110, break_on_hyphens=False)


if __name__ == "__main__":
    print("// Written by scripts/fit_references.py.\nconst std::vector<MinuitFit> kMinuitFits = {")
    print(*map(reference, SIZES, SIZES.values()), "};", sep="\n")

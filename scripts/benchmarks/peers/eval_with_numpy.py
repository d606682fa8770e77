"""A script that does what `bellfit eval EVENTS -c x,y --extended --params SETS -o SCORES` does."""

import sys

import numpy as np

from .formulas import extended_gauss

events_path, sets_path, scores_path = sys.argv[1:]
events = np.loadtxt(events_path, delimiter=",", skiprows=1).T
with open(sets_path) as sets_file:
    header, *lines = sets_file.read().splitlines()
(xx, xy), (_, yy) = np.cov(events, bias=True)
scores = extended_gauss(
    np, np.loadtxt(lines, delimiter=",").T, (events.shape[1], *events.mean(1), xx, yy, xy)
)
with open(scores_path, "w") as scores_file:
    scores_file.write(f"{header},log_likelihood\n")
    scores_file.writelines(f"{line},{score!r}\n" for line, score in zip(lines, scores.tolist(), strict=True))

"""Toys of each shape on a background, with the default starts: the widths of their pulls."""

import csv
import io
import subprocess

SLOPE = "b.slope_x=-0.1 b.yield=3000"
PEAK = "s.mean_x=125 s.sigma_x=1.5 s.yield=1000 b.yield=5000"
# The window, the model with any fixes, and the truth.
STUDIES = {
    "doublecb": (
        "-5:5",
        "s:doublecb+b:exp --fix s.n_left=3 --fix s.n_right=4",
        f"s.mean_x=0.5 s.sigma_x=0.3 s.alpha_left=1.2 s.alpha_right=1.5 s.yield=10000 {SLOPE}",
    ),
    "breitwigner": ("-5:5", "s:breitwigner+b:exp", f"s.mean_x=1 s.width_x=0.4 s.yield=1000 {SLOPE}"),
    "voigt": ("-5:5", "s:voigt+b:exp", f"s.mean_x=1 s.width_x=0.4 s.sigma_x=0.3 s.yield=3000 {SLOPE}"),
    "student": ("-5:5", "s:student+b:exp", f"s.mean_x=1 s.sigma_x=0.3 s.nu=2 s.yield=8000 {SLOPE}"),
    "johnson": (
        "-5:5",
        "s:johnson+b:exp",
        f"s.mean_x=1 s.sigma_x=0.3 s.gamma=0.5 s.delta=1 s.yield=8000 {SLOPE}",
    ),
    "decay": ("0:10", "s:decay+b:flat", "s.tau_x=0.7 s.yield=2000 b.yield=2000"),
    "exgauss": ("-5:5", "s:exgauss+b:exp", f"s.mean_x=-1 s.sigma_x=0.2 s.tau_x=0.5 s.yield=2000 {SLOPE}"),
    "lognormal": ("0:10", "s:lognormal+b:exp", f"s.median_x=3 s.s=0.2 s.yield=2000 {SLOPE}"),
    "power": ("100:180", "s:gauss+b:power", f"{PEAK} b.index=-4"),
    "argus": ("100:150", "s:gauss+b:argus --fix b.end_x=145", f"{PEAK} b.c=-2"),
    "cmsshape": ("100:180", "s:gauss+b:cmsshape", f"{PEAK} b.turn_x=108 b.beta=0.2 b.gamma=0.03"),
    "chebyshev": ("100:180", "s:gauss+b:chebyshev(3)", f"{PEAK} b.c1=-0.7 b.c2=0.2 b.c3=-0.05"),
    "bernstein": ("100:180", "s:gauss+b:bernstein(2)", f"{PEAK} b.b1=0.7 b.b2=0.3"),
    "exppoly": ("100:180", "s:gauss+b:exppoly(2)", f"{PEAK} b.c1=-1.5 b.c2=-0.7"),
}


def report_pulls(program: str, toys: int) -> bool:
    """Prints a table. True if every width is within 0.05 of 1."""
    print("| shape | narrowest pull | widest pull | failed |\n|---|---|---|---|")
    are_good = True
    for shape, (window, model, truth) in STUDIES.items():
        options = ["-c", "x", f"--window=x={window}", "--extended", "--model", *model.split()]
        options += [f"--true={value}" for value in truth.split()]
        command = [program, "toys", *options, f"--sets={toys}", "--summary", "--quiet"]
        rows = list(csv.DictReader(io.StringIO(subprocess.check_output(command, text=True))))
        widths = [float(row["pull_width"]) for row in rows if row["pull_width"]]
        print(f"| `{shape}` | {min(widths):.3f} | {max(widths):.3f} | {rows[0]['failed']} |", flush=True)
        are_good &= max(abs(width - 1) for width in widths) <= 0.05
    return are_good

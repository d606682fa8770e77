#!/usr/bin/env python3
"""Prints docs/shapes.svg: each shape of the library, as the program itself evaluates it.

Usage: scripts/shape_pictures.py [PROGRAM]    (by default build/bellfit)
"""

import csv
import io
import math
import subprocess
import sys
import tempfile
from pathlib import Path

POINTS = 120
COLUMNS = 3
WIDTH, HEIGHT, PLOT_HEIGHT = 300, 165, 95
COLOURS = ("#1f6fb4", "#d55e00")

# The window, the parameters, and two sets of them.
SHAPES = {
    "gauss": ("-4:4", "mean_x,sigma_x", "0,1", "1,0.5"),
    "flat": ("-4:4", "", ""),
    "exp": ("-4:4", "slope_x", "-0.4", "0.15"),
    "crystalball": ("-4:4", "mean_x,sigma_x,alpha,n", "0,0.5,0.8,2", "0,0.5,-1.5,5"),
    "doublecb": (
        "-4:4",
        "mean_x,sigma_x,alpha_left,n_left,alpha_right,n_right",
        "0,0.5,0.7,2,1.5,3",
        "0,0.5,2,2,2,2",
    ),
    "breitwigner": ("-4:4", "mean_x,width_x", "0,1", "1,2.5"),
    "voigt": ("-4:4", "mean_x,width_x,sigma_x", "0,1,0.2", "0,0.3,0.8"),
    "student": ("-4:4", "mean_x,sigma_x,nu", "0,0.6,1", "0,0.6,10"),
    "johnson": ("-4:4", "mean_x,sigma_x,gamma,delta", "0,0.7,0,1", "0,0.7,1,1.3"),
    "decay": ("-1:7", "tau_x", "1", "3"),
    "exgauss": ("-4:4", "mean_x,sigma_x,tau_x", "0,0.3,1", "0,0.5,-0.6"),
    "lognormal": ("0:8", "median_x,s", "3,0.25", "2,0.9"),
    "power": ("1:9", "index", "-2", "0.5"),
    "argus": ("5.2:5.3", "end_x,c", "5.29,-20", "5.29,-80"),
    "cmsshape": ("60:120", "turn_x,beta,gamma", "72,0.15,0.05", "85,0.06,0.01"),
    "chebyshev(3)": ("-4:4", "c1,c2,c3", "-0.5,0.2,0", "0.1,-0.4,0.3"),
    "bernstein(3)": ("-4:4", "b1,b2,b3", "5,1,0.5", "0,0,2"),
    "exppoly(2)": ("-4:4", "c1,c2", "-1.5,0.7", "0.5,-2"),
}


def density(program: str, shape: str, values: str) -> list[float]:
    window, names, *_ = SHAPES[shape]
    lo, hi = map(float, window.split(":"))
    with tempfile.TemporaryDirectory() as folder:
        sets = Path(folder, "sets.csv")
        sets.write_text(f"yield,{names}".rstrip(",") + "\n" + f"1,{values}".rstrip(",") + "\n")
        events = "point,x\n" + "".join(f"{i},{lo + (hi - lo) * (i + 0.5) / POINTS}\n" for i in range(POINTS))
        options = ["-c", "x", "--group-by", "point", f"--window=x={window}", "--extended", "--model", shape]
        command = [program, "eval", "-", *options, "--params", str(sets), "--quiet"]
        rows = subprocess.run(command, input=events, capture_output=True, text=True, check=True).stdout
    return [math.exp(float(row["log_likelihood"])) for row in csv.DictReader(io.StringIO(rows))]


def panel(program: str, shape: str) -> str:
    window, names, *sets = SHAPES[shape]
    curves = [density(program, shape, values) for values in sets]
    top, base, length = 1.05 * max(map(max, curves)), 25 + PLOT_HEIGHT, WIDTH - 30
    lo, hi = window.split(":")
    parts = [
        f'<text y="18" font-size="13" font-weight="bold">{shape}</text>',
        f'<path d="M0 {base}h{length}" stroke="#888"/>',
        f'<text y="{base + 12}">{lo}</text><text x="{length}" y="{base + 12}" text-anchor="end">{hi}</text>',
        f'<text x="{length / 2}" y="{base + 13}" text-anchor="middle" font-size="8">'
        f"{names.replace(',', ', ')}</text>",
    ]
    for number, (curve, values, colour) in enumerate(zip(curves, sets, COLOURS, strict=False)):
        points = " ".join(
            f"{length * (i + 0.5) / POINTS:.1f},{base - PLOT_HEIGHT * y / top:.1f}"
            for i, y in enumerate(curve)
        )
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.6"/>')
        place = f'x="{length / 2}" y="{base + 25 + 12 * number}" text-anchor="middle"'
        parts.append(f'<text {place} fill="{colour}">{values.replace(",", ", ")}</text>')
    return "".join(parts)


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "build/bellfit"
    size = f'width="{COLUMNS * WIDTH}" height="{math.ceil(len(SHAPES) / COLUMNS) * HEIGHT}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="10">')
    print(f'<rect {size} fill="#fff"/>')
    for number, shape in enumerate(SHAPES):
        corner = f"{number % COLUMNS * WIDTH + 15} {number // COLUMNS * HEIGHT}"
        print(f'<g transform="translate({corner})">{panel(program, shape)}</g>')
    print("</svg>")


if __name__ == "__main__":
    main()

"""The workloads, and what the process of one does."""

import os
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

from . import (
    bins,
    commands,
    events,
    fits,
    joint,
    moments,
    parquet,
    pixels,
    search,
    shapes,
    starting,
    suite,
    sweeps,
    tables,
    tag_and_probe,
)
from .measure import Row, Settings, Timing

WORKLOADS: dict[str, Callable[[Settings], Timing]] = {
    "reduce": moments.reduce,
    "sets": moments.sets,
    "grid": moments.grid,
    "events": events.double,
    "events-single": events.single,
    "events-weights": events.weighted,
    "events-errors": events.with_errors,
    "events-gradient": events.gradient,
    "fits": fits.peaks,
    "mixtures": fits.mixtures,
    "toys": fits.toys,
    "small": commands.small,
    "csv": commands.csv,
}
# These run only when they are named.
EXTRAS: dict[str, Callable[[Settings], Timing]] = {
    "large-fit": commands.large_fit,
    "large-eval": commands.large_eval,
    "suite": suite.suite,
    "shapes": shapes.shapes,
    "auto": starting.auto,
    "first-results": starting.first_results,
    "ties": suite.ties,
    "joint": joint.joint,
    "bins": bins.bins,
    "pixels": pixels.pixels,
    "tag-and-probe": tag_and_probe.tag_and_probe,
    "search": search.search,
    "cuts": suite.cuts,
    "sweep": sweeps.sweep,
    "tables": tables.tables,
    "parquet": parquet.parquet,
}


def failure(name: str, cause: object) -> Row:
    return Row(name, note=f"FAILED: {' '.join(str(cause).split())[:100]}")


def serve(name: str, settings: Settings, folder: str, runner: Connection) -> None:
    """Prepares, sends None and waits for its turn; then sends its rows, and None again."""
    os.chdir(folder)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        timing = (WORKLOADS | EXTRAS)[name](settings)
        runner.send(None)
        runner.recv()
        for row in timing():
            runner.send(row)
    except Exception as error:
        traceback.print_exc(limit=-4)
        runner.send(failure(name, error))
    runner.send(None)

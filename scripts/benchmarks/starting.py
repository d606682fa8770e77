"""Whole commands, with all that they take to start: the choice of a device, and compiling."""

import os
import re
import shlex
import time
from collections.abc import Iterator

from .commands import run
from .measure import Row, Settings, Timing
from .models import SUITE, Model
from .shapes import TYPED_BALL
from .suite import toys_of

MOST_ON_CPU = 20_000


def whole_command(settings: Settings, model: Model, sets: int, device: str) -> tuple[float, str]:
    """The seconds for so many toys with the default starts, and the kind of device that took them."""
    arguments = f"{toys_of(model)} --sets {sets} --device {device} --summary --verbose -o summary.csv"
    start = time.perf_counter()
    report = run([str(settings.build / "bellfit"), *shlex.split(arguments)])
    return time.perf_counter() - start, re.findall(r"device: ([a-z]+)", report)[0]


def auto(settings: Settings) -> Timing:
    def on_other_device(model: Model, sets: int, chosen: str) -> tuple[str, float]:
        """The CPU's time for more than MOST_ON_CPU is scaled up."""
        other, timed = ("cuda", sets) if chosen == "cpu" else ("cpu", min(sets, MOST_ON_CPU))
        return other, timed / whole_command(settings, model, timed, other)[0]

    def timing() -> Iterator[Row]:
        for name, model in SUITE.items():
            for sets in settings.size(cuda=1e6, cpu=1e4), 1000, 1:
                seconds, chosen = whole_command(settings, model, sets, "auto")
                other, theirs = on_other_device(model, sets, chosen) if settings.cuda else ("", None)
                yield Row(f"{name}, {sets:,} on {chosen}", "toys/s", sets / seconds, other, theirs, 1 / 1.5)

    return timing


def first_results(settings: Settings) -> Timing:
    jobs = {"ball": (SUITE["ball"], 1), "ball, 100,000": (SUITE["ball"], 100_000)}
    jobs |= {"double-ball": (SUITE["double-ball"], 1), "ball, typed": (TYPED_BALL, 1)}

    def timing() -> Iterator[Row]:
        for name, (model, sets) in jobs.items():
            os.environ["BELLFIT_CACHE"] = os.path.abspath(f"cache of {name}")
            empty, full = (whole_command(settings, model, sets, settings.device)[0] for _ in range(2))
            note = f"{empty:.2f} s, then {full:.2f} s"
            yield Row(f"{name}, empty cache", "commands/s", 1 / empty, "a full cache", 1 / full, None, note)

    return timing

"""Times bellfit beside its peers, after checking that their results agree.

It needs the targets bellfit_cli and bellfit_benchmark, NumPy and SciPy, and for a GPU PyTorch. A peer that
is not installed is left out. The exit status is 1 if a workload failed; a missed target is only reported.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

from .measure import Row, Settings
from .report import table
from .workloads import EXTRAS, WORKLOADS, failure, serve

SCRIPTS = Path(__file__).resolve().parent.parent


class Child:
    """A workload in its own process, so that its crash or hang spares the others."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.rows: list[Row] = []
        self._folder = tempfile.TemporaryDirectory(prefix="bellfit-benchmark-")
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=serve, args=(name, settings, self._folder.name, far_end))
        self._process.start()
        far_end.close()

    def listen(self, deadline: float) -> None:
        """Collects rows until the end of a stage."""
        try:
            while self._pipe.poll(max(0, deadline - time.monotonic())):
                if (row := self._pipe.recv()) is None:
                    return
                self.rows.append(row)
            self.rows.append(failure(self.name, "out of time; --timeout allows more"))
            self._process.kill()
        except EOFError:
            self._process.join()
            self.rows.append(failure(self.name, f"ended with status {self._process.exitcode}"))

    def take_times(self, timeout: float) -> None:
        if not self.rows:
            self._pipe.send(True)
            self.listen(time.monotonic() + timeout)

    def end(self) -> None:
        self._process.join(timeout=10)
        self._process.kill()
        self._folder.cleanup()


def run_together(names: list[str], settings: Settings, timeout: float) -> list[Row]:
    """All compile at once, and then each is timed while the others wait."""
    start = time.monotonic()
    children = [Child(name, settings) for name in names]
    for child in children:
        child.listen(start + timeout)
    for child in children:
        print(f"{time.monotonic() - start:.0f} s: timing {child.name}", file=sys.stderr)
        child.take_times(timeout)
        child.end()
    return [row for child in children for row in child.rows]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", help=f"by default all of: {' '.join(WORKLOADS)}. Also: {' '.join(EXTRAS)}"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--build", type=Path, default=SCRIPTS.parent / "build", help="the build folder")
    parser.add_argument("--no-peers", action="store_true", help="time bellfit alone")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes, for a quick trial")
    parser.add_argument(
        "--timeout", type=float, default=120, help="seconds to prepare, and to time, a workload"
    )
    parser.add_argument("--root-python", default=os.environ.get("ROOT_PYTHON"), help="a Python that has ROOT")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS | EXTRAS):
        parser.error(f"no workload {', '.join(unknown)}; there are: {' '.join(WORKLOADS | EXTRAS)}")
    if not (arguments.build / "libbellfit_benchmark.so").exists():
        parser.error(f"first run: cmake --build {arguments.build} --target bellfit_cli bellfit_benchmark")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    threads = len(os.sched_getaffinity(0))
    settings = Settings(
        arguments.device,
        arguments.build.resolve(),
        threads,
        not arguments.no_peers,
        arguments.scale,
        arguments.root_python,
    )
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(SCRIPTS), os.environ.get("PYTHONPATH")]))
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    names = arguments.workloads or list(WORKLOADS)
    batches = [names] if settings.cuda else [[name] for name in names]
    rows = [row for batch in batches for row in run_together(batch, settings, arguments.timeout)]
    print(table(rows))
    return int(any(row.rate is None for row in rows))

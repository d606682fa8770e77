"""What all workloads share: settings, timing, checks of agreement and rows of the result."""

import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Tensor = Any  # A NumPy array or a PyTorch tensor.
PEERS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Settings:
    device: str
    build: Path
    threads: int
    peers: bool
    scale: float
    root_python: str | None

    @property
    def cuda(self) -> bool:
        return self.device == "cuda"

    def size(self, cuda: float, cpu: float) -> int:
        return max(1, int((cuda if self.cuda else cpu) * self.scale))

    def target(self, cuda: float | None = None, cpu: float | None = None) -> float | None:
        return cuda if self.cuda else cpu

    def runs(self, *modules: str) -> bool:
        """Whether the peer that needs these modules takes part."""
        return self.peers and all(importlib.util.find_spec(module) for module in modules)


@dataclass(frozen=True)
class Row:
    workload: str
    unit: str = ""
    rate: float | None = None
    peer: str = ""
    peer_rate: float | None = None
    target: float | None = None
    note: str = ""


# A workload makes its data, compiles and checks its results, and then returns this, which only takes times.
Timing = Callable[[], Iterator[Row]]


Job = Callable[[], object]


def rates(*entries: tuple[float, Job | None]) -> list[float | None]:
    """Each job's work per second, by the median of 3 to 7 runs; nothing for a peer that does not take part.

    The jobs take turns, so that a machine whose speed drifts favours none of them.
    """
    times: list[list[float]] = [[] for _ in entries]
    for turn in range(7):
        if turn >= 3 and sum(map(sum, times)) > 5:
            break
        for own, (_, job) in zip(times, entries, strict=True):
            if job is not None:
                start = time.perf_counter()
                job()
                own.append(time.perf_counter() - start)
    return [
        work / statistics.median(own) if own else None for own, (work, _) in zip(times, entries, strict=True)
    ]


def rate(work: float, job: Job) -> float | None:
    return rates((work, job))[0]


def require_agreement(
    what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: ArrayLike, share: float = 1
) -> None:
    """At least `share` of the numbers must be within an absolute tolerance."""
    distance = np.abs(np.subtract(ours, theirs))
    agreeing = np.mean(distance <= np.asarray(tolerance))
    if not agreeing >= share:
        raise RuntimeError(
            f"{what}: only {agreeing:.2%} agree; the largest difference is {np.max(distance):.3g}"
        )

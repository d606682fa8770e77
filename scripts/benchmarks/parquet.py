"""A whole fit from Parquet, beside pyarrow's reading of the same columns. The module must be importable."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from .commands import run
from .measure import Row, Settings, Timing, rates, require_agreement

TARGET = 1 / 1.5
# pq.read_table would spend longer on importing pandas than on reading.
READ = "import pyarrow.parquet as pq; pq.ParquetFile('events.parquet').read(columns=['x', 'y'])"


def parquet(settings: Settings) -> Timing:
    import bellfit
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = settings.size(cuda=2e7, cpu=2e7)
    random = np.random.default_rng(1)
    columns = {name: random.normal(size=rows) for name in ("a", "x", "b", "y")}
    pq.write_table(pa.table(columns), "events.parquet")
    pa.set_cpu_count(settings.threads)
    fit = partial(bellfit.fit, "events.parquet", ["x", "y"], device="cpu", threads=settings.threads)
    read = partial(pq.read_table, "events.parquet", columns=["x", "y"])
    found = fit()
    require_agreement(
        "the fit", [found["mean_x"][0], found["sigma_y"][0]], [columns["x"].mean(), columns["y"].std()], 1e-9
    )
    del columns
    command = [
        sys.executable,
        "-m",
        "bellfit",
        *f"fit events.parquet -c x,y -qo fit.csv --device cpu --threads {settings.threads}".split(),
    ]

    def timing() -> Iterator[Row]:
        ours, theirs = rates((rows, fit), (rows, read))
        yield Row("parquet, in Python", "rows/s", ours, "pyarrow, reading only", theirs, TARGET)
        ours, theirs = rates(
            (rows, partial(run, command)), (rows, partial(run, [sys.executable, "-c", READ]))
        )
        yield Row("parquet, the command", "rows/s", ours, "pyarrow, reading only", theirs, TARGET)

    return timing

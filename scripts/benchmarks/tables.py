"""The whole `fit` command on long tables, on many text keys and on a wide table."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .commands import bellfit, peak_memory, run
from .measure import Row, Settings, Timing, rates

USED = ["c1", "c3", "c8", "c12", "c15"]


def draw(settings: Settings, columns: list[str], sets: int, events: int, path: str) -> None:
    truth = " ".join(f"--true mean_{name}=0 --true sigma_{name}=1" for name in columns)
    model = f"-c {','.join(columns)} --covariance diag {truth}"
    run(bellfit(settings, f"simulate {model} --sets {sets} --events {events} -o {path}"))


def rewrite(source: str, path: str, header: str, row: Callable[[str], str]) -> None:
    """Line by line, since this process's memory would count as the program's."""
    with Path(source).open() as lines, Path(path).open("w") as out:
        next(lines)
        out.write(f"{header}\n")
        out.writelines(f"{row(line.rstrip())}\n" for line in lines)


def catalogue_row(line: str) -> str:
    """152 cells of the kinds that a Gaia export has: long and short numbers, gaps and text."""
    cells = line.split(",")[1:]
    rest = [cells[0][:9], cells[1][:9], cells[2], "", "False", cells[3][:9], "null", "12"]
    return ",".join(['"Gaia DR3 4295806720"', *cells[1:], *cells, *rest * 17])


def tables(settings: Settings) -> Timing:
    cases: list[tuple[str, str, list[str], str]] = []
    for rows in settings.size(cuda=1e6, cpu=1e6), settings.size(cuda=1e7, cpu=1e7):
        draw(settings, ["x", "y"], rows // 10, 10, f"rows{rows}.csv")
        rewrite(f"rows{rows}.csv", f"keys{rows}.csv", "set,x,y", lambda line: f"star {line}")
        cases.append((f"{rows} rows", f"rows{rows}.csv", ["x", "y"], ""))
        cases.append((f"{rows // 10} text keys", f"keys{rows}.csv", ["x", "y"], "--group-by set"))
    draw(settings, list("abcdefgh"), 1, settings.size(cuda=3e5, cpu=3e5), "narrow.csv")
    rewrite("narrow.csv", "wide.csv", ",".join(f"c{i}" for i in range(152)), catalogue_row)
    cases.append(("5 of 152 columns", "wide.csv", USED, ""))
    commands = [
        bellfit(settings, f"fit {path} -c {','.join(columns)} {options} --device cpu --quiet -o fit.csv")
        for _, path, columns, options in cases
    ]
    peaks = list(map(peak_memory, commands))

    def timing() -> Iterator[Row]:
        for (name, path, columns, options), command, peak in zip(cases, commands, peaks, strict=True):
            read = None
            if settings.runs("polars"):
                import polars

                read = partial(polars.read_csv, path, columns=["set", *columns] if options else columns)
            size = Path(path).stat().st_size
            ours, theirs = rates((size, partial(run, command)), (size, read))
            yield Row(name, "B/s", ours, "polars, reading only", theirs, note=f"peak {peak / 1e6:.0f} MB")

    return timing

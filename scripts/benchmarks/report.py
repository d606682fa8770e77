"""Rows as a Markdown table."""

from .measure import Row

HEADER = ["workload", "bellfit", "peer", "peer's rate", "ratio", "target", "note"]


def with_unit(rate: float | None, unit: str) -> str:
    if rate is None:
        return ""
    for prefix, factor in [("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)]:
        if rate >= factor:
            return f"{rate / factor:.4g} {prefix}{'' if unit == 'B/s' else ' '}{unit}"
    return f"{rate:.4g} {unit}"


def cells(row: Row) -> list[str]:
    ratio = row.rate / row.peer_rate if row.rate and row.peer_rate else None
    target = f"{row.target:g}" if row.target else ""
    if ratio and row.target:
        target += ": met" if ratio >= row.target else ": MISSED"
    peer_rate = with_unit(row.peer_rate, row.unit) or ("not run" if row.peer else "")
    return [
        row.workload,
        with_unit(row.rate, row.unit),
        row.peer,
        peer_rate,
        f"{ratio:.2f}" if ratio else "",
        target,
        row.note,
    ]


def table(rows: list[Row]) -> str:
    lines = [HEADER, *map(cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

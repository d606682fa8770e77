"""Results as a notebook shows them."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from ._columns import Columns, text_of
from ._core import rounded_to_error

_MOST_ROWS = 10
_VERDICTS = {
    "ok": "The fit found a maximum.",
    "at_limit": "The maximum lies on a bound.",
    "singular": "The likelihood has no proper maximum, so do not use these values.",
    "too_few": "Nothing was fitted.",
    "not_converged": "The search ended before it reached a maximum, so do not use these values.",
}


def image(svg: str) -> str:
    """As an image, since the ids of several inline SVGs on one page would clash."""
    address = "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    return f'<img alt="plot" style="max-width:100%" src="{address}">'


def _cell(columns: Columns, name: str, row: int) -> str:
    value, errors = columns[name][row], columns.get(f"{name}_err")
    if value is None or value != value:
        return ""
    if not isinstance(value, float):
        return text_of(value)
    return f"{value:.8g}" if errors is None else rounded_to_error(value, errors[row])


def _line(tag: str, cells: Iterable[Any]) -> str:
    return (
        "<tr>"
        + "".join(f'<{tag} style="white-space:nowrap">{escape(str(cell))}</{tag}>' for cell in cells)
        + "</tr>"
    )


def _shown(columns: Columns) -> list[str]:
    return [name for name in columns if not (name.endswith("_err") and name.removesuffix("_err") in columns)]


def rows(columns: Columns, order: Sequence[int] | None = None) -> str:
    """The first ones, with each value rounded to its error."""
    count = len(next(iter(columns.values()), ()))
    names = _shown(columns)
    first = range(min(count, _MOST_ROWS)) if order is None else order[:_MOST_ROWS]
    lines = "".join(_line("td", (_cell(columns, name, row) for name in names)) for row in first)
    table = f'<div style="overflow-x:auto"><table>{_line("th", names)}{lines}</table></div>'
    return table + (f"<p>{len(first)} of {count:,} rows</p>" if len(first) < count else "")


def statuses(columns: Columns) -> str:
    if "status" not in columns:
        return ""
    counts = [f"{count:,} {status}" for status in _VERDICTS if (count := np.sum(columns["status"] == status))]
    return f"<p><b>{', '.join(counts)}</b></p>"


def fits(columns: Columns) -> str:
    """One in words and as a list; or of several, the doubtful ones first."""
    status = columns["status"]
    if len(status) != 1:
        is_sound = status == "ok"
        words = "" if is_sound.all() else "<p>Those that are not ok come first here.</p>"
        return (
            statuses(columns)
            + words
            + rows(columns, np.argsort(is_sound, kind="stable")[:_MOST_ROWS].tolist())
        )
    cells = {
        name: _cell(columns, name, 0)
        for name in _shown(columns)
        if name not in ("status", "edm", "iterations")
    }
    lines = "".join(_line("td", pair) for pair in cells.items() if pair[1])
    return f"<p><b>{escape(status[0])}:</b> {_VERDICTS.get(status[0], '')}</p><table>{lines}</table>"

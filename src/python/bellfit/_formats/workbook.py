"""Spreadsheets, by calamine, which reads a whole sheet at once."""

from collections.abc import Iterator
from functools import cache, partial

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum

from .._core import InputError
from .table import Table, choose, ranges_of

_MOST_ROWS_ABOVE_HEADER = 20


def _text_of(cell: object) -> str:
    """A column may mix numbers and texts, so all cells go in as the texts of a CSV file."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def open_workbook(path: str, table: str) -> Table:
    with open(path, "rb") as file:  # A path would need the usual ending.
        book = CalamineWorkbook.from_filelike(file)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    load = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
    if not table:
        names = [name for name in names if load(name).height > 0]
    sheet = load(names[choose(path, names, table, "sheet with cells")])
    rows = [row for row in sheet.to_python() if any(cell != "" for cell in row)]
    if not rows:
        raise InputError(f"{path}: the sheet '{sheet.name}' is empty")

    # A title or a remark above the table fills at most half of its columns.
    filled = [sum(cell != "" for cell in row) for row in rows[:_MOST_ROWS_ABOVE_HEADER]]
    first = next(place for place, count in enumerate(filled) if 2 * count > max(filled))
    has_header = any(isinstance(cell, str) and cell != "" for cell in rows[first])
    header = [_text_of(cell).strip() if has_header else "" for cell in rows[first]]
    del rows[: first + has_header]

    def batches(columns: list[int]) -> Iterator[list[pa.Array]]:
        for some in map(rows.__getitem__, ranges_of(len(rows))):
            yield [pa.array([_text_of(row[column]) for row in some], pa.large_string()) for column in columns]

    return Table(pa.schema((name, pa.large_string()) for name in header), len(rows), batches, was_chosen=True)

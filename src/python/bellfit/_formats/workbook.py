"""Spreadsheets, by calamine, which reads a whole sheet at once."""

from collections.abc import Iterator
from functools import cache, partial

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum

from .._core import InputError
from .table import Table, choose, ranges_of

_ROWS_LOOKED_AT = 200
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "--")

Rows = list[list[object]]


def _text_of(cell: object) -> str:
    """A column may mix numbers and texts, so all cells go in as the texts of a CSV file."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _is_text(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip().lower() not in _MISSING


def _find_data(rows: Rows) -> tuple[int | None, int]:
    """The places of the header and of the first row of data. Titles and side notes are in neither."""
    head = rows[:_ROWS_LOOKED_AT]
    counts = [sum(type(cell) in (int, float) for cell in column) for column in zip(*head, strict=True)]
    numeric = [column for column, count in enumerate(counts) if 2 * count > max(counts)]
    filled = [place for place, row in enumerate(head) if any(cell != "" for cell in row)]

    def names_in(place: int) -> int:
        return sum(_is_text(head[place][column]) for column in numeric)

    has_number = (
        place for place in filled if any(type(head[place][column]) in (int, float) for column in numeric)
    )
    first = next(has_number, filled[0] + 1 if filled else 0)
    above = [place for place in filled if place < first and (names_in(place) or not numeric)]
    if not above:
        return None, filled[0] if filled else 0
    # Of two equally full rows, the second holds units; but above a single column, the first is a title.
    header = max(
        above,
        key=lambda place: (
            names_in(place),
            sum(cell != "" for cell in head[place]),
            place * (len(counts) == 1),
        ),
    )
    return header, above[-1] + 1


def _array_of(cells: list[object], kind: pa.DataType) -> pa.Array:
    return pa.array(
        [None if cell == "" else cell if kind == pa.bool_() else _text_of(cell) for cell in cells], kind
    )


def open_workbook(path: str, table: str) -> Table:
    with open(path, "rb") as file:  # A path would need the usual ending.
        book = CalamineWorkbook.from_filelike(file)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    load = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
    if not table:
        names = [name for name in names if load(name).height > 0]
    sheet = load(names[choose(path, names, table, "sheet with cells")])
    rows = sheet.to_python(skip_empty_area=False)
    while rows and all(cell == "" for cell in rows[-1]):
        rows.pop()
    if not rows:
        raise InputError(f"{path}: the sheet '{sheet.name}' is empty")
    header, first = _find_data(rows)
    headers = ["" if header is None else _text_of(cell).strip() for cell in rows[header or 0]]
    del rows[:first]
    types = [
        pa.bool_()
        if {type(row[column]) for row in rows if row[column] != ""} == {bool}
        else pa.large_string()
        for column in range(len(headers))
    ]

    def batches(columns: list[int]) -> Iterator[list[pa.Array]]:
        for some in map(rows.__getitem__, ranges_of(len(rows))):
            yield [_array_of([row[column] for row in some], types[column]) for column in columns]

    return Table(
        pa.schema(zip(headers, types, strict=True)),
        len(rows),
        batches,
        was_chosen=True,
        rows_above=first,
        is_whole=True,
    )

"""FITS tables and VOTables, by astropy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from astropy.io import fits, votable

from .table import LIST, Table, array_of, choose, ranges_of, type_of


def _type_of(values: Any) -> pa.DataType:
    """A vector of one element is a number."""
    return LIST if np.prod(values.shape[1:]) != 1 or values.dtype == object else type_of(values.dtype)


def _stored(rows: Any, column: Any) -> Any:
    return rows.view(np.ndarray)[column.name].reshape(-1)


def _stored_null(data: Any, column: Any) -> int | None:
    """TNULL is a stored value, before any scaling. But astropy scales that of an unsigned column."""
    stored = _stored(data, column)
    if not isinstance(column.null, int) or stored.dtype.kind not in "iu":
        return None
    is_unsigned = column.bzero == -np.iinfo(stored.dtype).min and column.bzero
    return (
        column.null - int(column.bzero) if is_unsigned and not np.any(stored == column.null) else column.null
    )


def _nulls_in(rows: Any, column: Any, null: int | None, is_ascii: bool) -> Any:
    """A blank field and a logical byte of 0 are null too."""
    if is_ascii:
        return np.isin(np.char.strip(_stored(rows, column)), [b"", str(column.null or "").strip().encode()])
    null = 0 if column.format.format == "L" else null
    return None if null is None else _stored(rows, column) == null


def open_fits(path: str, table: str) -> Table:
    units = [unit for unit in fits.open(path) if type(unit) in (fits.BinTableHDU, fits.TableHDU)]
    unit = units[choose(path, [unit.name for unit in units], table, "table")]
    columns, first = unit.columns, unit.data[:1]
    is_ascii = isinstance(unit, fits.TableHDU)

    def batches(places: list[int]) -> Iterator[list[pa.Array]]:
        nulls = {place: _stored_null(unit.data, columns[place]) for place in places}
        for rows in map(unit.data.__getitem__, ranges_of(len(unit.data))):
            yield [
                array_of(
                    np.asarray(rows.field(place)).reshape(-1),
                    _nulls_in(rows, columns[place], nulls[place], is_ascii),
                )
                for place in places
            ]

    schema = pa.schema((column.name, _type_of(first.field(place))) for place, column in enumerate(columns))
    return Table(schema, len(unit.data), batches, was_chosen=True)


def _field_type(field: Any) -> pa.DataType:
    if field.datatype in ("char", "unicodeChar"):
        return pa.large_string()
    return LIST if field.arraysize not in (None, "1") else type_of(np.dtype(field.converter.format))


def open_votable(path: str, table: str) -> Table:
    """astropy has no batches for these, but it does keep only the columns that are used."""
    heads = list(votable.parse(path, table_number=-1, verify="ignore").iter_tables())
    number = choose(path, [head.name or head.ID or "" for head in heads], table, "table")
    fields = heads[number].fields

    def batches(columns: list[int]) -> Iterator[list[pa.Array]]:
        whole = votable.parse(path, table_number=number, columns=columns, verify="ignore")
        rows = list(whole.iter_tables())[number].array
        arrays = [rows[fields[column].ID].reshape(-1) for column in columns]
        yield [array_of(np.ma.getdata(own), np.ma.getmaskarray(own)) for own in arrays]

    return Table(
        pa.schema((field.name or field.ID, _field_type(field)) for field in fields),
        0,
        batches,
        was_chosen=True,
    )

"""What the readers of all formats share."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from .._core import InputError

ROWS_IN_BATCH = 1 << 18
LIST = pa.list_(pa.float64())
"""The type of a column that has more than one value in a row. The library refuses it if it is used."""


@dataclass
class Table:
    schema: pa.Schema
    rows: int
    """0 if that is not known."""
    batches: Callable[[list[int]], Iterator[Sequence[Any]]]
    """For the places of some columns, an array for each of them, batch after batch."""
    was_chosen: bool = False
    """Whether a file of its format may hold several."""
    rows_above: int = 0
    """Of a sheet, above its data."""
    is_whole: bool = False
    """Whether it is in memory anyway. The library then gets all columns, to look for a row of totals."""


def choose(path: str, names: Sequence[str], wanted: str, noun: str) -> int:
    """The place of the table that --table names."""
    listing = ", ".join(
        f"{place + 1} ({name})" if name else str(place + 1) for place, name in enumerate(names)
    )
    if not names:
        raise InputError(f"{path} holds no {noun}")
    if not wanted:
        if len(names) > 1:
            raise InputError(f"{path} holds more than one {noun}; choose with --table, from: {listing}")
        return 0
    for spelt in (str, lambda name: name.lower(), lambda name: name.lower().rpartition("/")[2]):
        places = [place for place, name in enumerate(names) if spelt(name) == spelt(wanted.lstrip("/"))]
        if len(places) == 1:
            return places[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(f"--table {wanted}: {path} has no one {noun} of that name; choose from: {listing}")


def ranges_of(rows: int) -> Iterator[slice]:
    return (slice(first, min(first + ROWS_IN_BATCH, rows)) for first in range(0, rows, ROWS_IN_BATCH))


def type_of(dtype: Any) -> pa.DataType:
    """Of a NumPy column."""
    if dtype.kind in "SU":
        return pa.large_string()
    if dtype.kind in "biuf":
        return pa.from_numpy_dtype(dtype.newbyteorder("=")) if dtype.itemsize <= 8 else pa.float64()
    return LIST if dtype.shape else pa.struct([]) if dtype.names else pa.duration("s")


def array_of(values: Any, missing: Any = None) -> pa.Array:
    """From NumPy's, whose bytes may be in either order."""
    if values.dtype.kind in "SO":
        texts = [
            cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in values.tolist()
        ]
        return pa.array(texts, pa.large_string(), mask=missing)
    is_long = values.dtype.kind == "f" and values.dtype.itemsize > 8
    return pa.array(
        np.ascontiguousarray(values, np.float64 if is_long else values.dtype.newbyteorder("=")), mask=missing
    )


def _as_read(field: pa.Field) -> pa.Field:
    """Dates and decimals become the texts that a CSV file would have."""
    kind = field.type.storage_type if isinstance(field.type, pa.BaseExtensionType) else field.type
    is_spelt = pa.types.is_decimal(kind) or (pa.types.is_temporal(kind) and not pa.types.is_duration(kind))
    return pa.field(field.name, pa.large_string() if is_spelt else kind)


def _converted(values: pa.Array, mask: pa.Array | None, kind: pa.DataType) -> pa.Array:
    if values.type == kind and mask is None:
        return values
    import pyarrow.compute as pc  # It takes as long to import as a million rows take to read.

    if pa.types.is_timestamp(values.type):  # Whatever its unit, a time is spelt without closing zeros.
        values = pc.replace_substring_regex(values.cast(kind), r"( 00:00:00)?(\.0+)?$", "")
    typed = values.cast(kind)
    return typed if mask is None else pc.if_else(mask, None, typed)


def _batches_of(table: Table, columns: list[int], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """astropy keeps the mask of the column NAME in the column NAME.mask."""
    flags = {field.name: place for place, field in enumerate(table.schema) if field.type == pa.bool_()}
    masks = [flags.get(f"{name}.mask", -1) for name in schema.names]
    places = sorted({*columns, *masks} - {-1})
    for arrays in table.batches(places):
        read = dict(zip(places, arrays, strict=True))
        typed = map(_converted, map(read.get, columns), map(read.get, masks), schema.types)
        batch = pa.RecordBatch.from_arrays(list(typed), schema=schema)
        # A damaged file may give offsets or dictionary entries that point anywhere.
        batch.validate(full=not all(map(pa.types.is_primitive, schema.types)))
        yield batch


class Stream:
    """Reads each batch while the library works on the one before."""

    def __init__(
        self,
        schema: pa.Schema,
        batches: Iterator[pa.RecordBatch],
        guard: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.schema = schema
        self._guard = guard
        self._read = lambda: next(batches, None)
        self._reader = ThreadPoolExecutor(1)
        self._coming = self._reader.submit(self._read)

    def next(self) -> pa.RecordBatch | None:
        with self._guard():
            batch = self._coming.result()
        if batch is not None:
            self._coming = self._reader.submit(self._read)
        return batch


class LentTable:
    """A table as the library's ArrowTable asks for it, with every library's errors as InputError."""

    def __init__(self, path: str, format_name: str, opener: Callable[[str, str], Table], wanted: str) -> None:
        self._failure = f"{path} cannot be read as {format_name}"
        with self._guard():
            self._table = opener(path, wanted)
        self.schema = pa.schema(map(_as_read, self._table.schema))
        self.rows, self.rows_above = self._table.rows, self._table.rows_above
        self.was_chosen = self._table.was_chosen

    def stream(self, columns: list[int]) -> Stream:
        columns = list(range(len(self.schema))) if self._table.is_whole else columns
        schema = pa.schema(map(self.schema.field, columns))
        return Stream(schema, _batches_of(self._table, columns, schema), self._guard)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:300] or type(error).__name__
            raise InputError(
                f"{self._failure}: {cause}. If it is damaged or cut short, copy or write it again"
            ) from error

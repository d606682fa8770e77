"""Parquet and Feather, by pyarrow."""

import io
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .._core import InputError
from .table import ROWS_IN_BATCH, Table

_BYTES_IN_BUFFER = 1 << 20


def open_parquet(path: str, _table: str) -> Table:
    file = pq.ParquetFile(
        pa.OSFile(path), buffer_size=_BYTES_IN_BUFFER, pre_buffer=False, page_checksum_verification=True
    )
    names = file.schema_arrow.names

    def batches(columns: list[int]) -> Iterator[list[pa.Array]]:
        wanted = [names[column] for column in columns]
        if twice := [name for name in wanted if names.count(name) > 1]:
            raise InputError(f"{path} has two columns called '{twice[0]}'; rename one")
        for batch in file.iter_batches(ROWS_IN_BATCH, columns=wanted):
            yield [batch[name] for name in wanted]

    return Table(file.schema_arrow, file.metadata.num_rows, batches)


def open_feather(path: str, _table: str) -> Table:
    """Also Arrow's stream format, which lacks the file's index of batches."""
    is_file = pa.OSFile(path).read(6) == b"ARROW1"
    opener = pa.ipc.open_file if is_file else pa.ipc.open_stream

    def batches(columns: list[int]) -> Iterator[list[pa.Array]]:
        reader = opener(pa.OSFile(path), options=pa.ipc.IpcReadOptions(included_fields=columns))
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            yield batch.columns

    return Table(opener(pa.OSFile(path)).schema, 0, batches)


class _Capsules:
    def __init__(self, schema: object, array: object) -> None:
        self._pair = schema, array

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._pair


class _Outbox(io.BytesIO):
    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


class ParquetEncoder:
    """Gives the file's bytes back, so that the library can write them as safely as any other output."""

    def __init__(self) -> None:
        self._outbox = _Outbox()
        self._writer: Any = None

    def add(self, schema: object, array: object) -> bytes:
        batch = pa.record_batch(_Capsules(schema, array))
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._outbox, batch.schema, write_page_checksum=True)
        self._writer.write_batch(batch)
        return self._outbox.take()

    def finish(self) -> bytes:
        self._writer.close()
        return self._outbox.take()

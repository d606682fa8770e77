"""HDF5's compound data sets, by h5py."""

from collections.abc import Iterator

import h5py
import pyarrow as pa

from .._core import InputError
from .table import LIST, Table, array_of, choose, ranges_of, type_of


def open_hdf5(path: str, table: str) -> Table:
    file = h5py.File(path, "r")
    paths: list[str] = []
    file.visititems(
        lambda name, own: (
            paths.append(name)
            if isinstance(own, h5py.Dataset) and own.dtype.names and own.ndim == 1
            else None
        )
    )
    if not paths:
        raise InputError(
            f"{path} holds no compound data set. In Python, give its plain ones as {{'x': file['x']}}"
        )
    data = file[paths[choose(path, paths, table, "compound data set")]]
    names = data.dtype.names

    def type_in(name: str) -> pa.DataType:
        own = data.dtype[name]
        return (
            pa.large_string() if h5py.check_string_dtype(own) else LIST if own.kind == "O" else type_of(own)
        )

    def batches(columns: list[int]) -> Iterator[list[pa.Array]]:
        wanted = [names[column] for column in columns]
        for rows in map(data.fields(wanted).__getitem__, ranges_of(len(data))):
            yield [array_of(rows[name]) for name in wanted]

    return Table(pa.schema((name, type_in(name)) for name in names), len(data), batches, was_chosen=True)

"""The tables that other libraries read, as Arrow's batches. The C++ library calls these two functions."""

import os
from importlib import import_module
from typing import Any

from .._optional import FORMATS, need

# For each code of the library's: the module here, what a message calls the format, and its reader.
_READERS = {
    "parquet": ("arrow", "Parquet", "pyarrow"),
    "feather": ("arrow", "Feather", "pyarrow"),
    "root": ("root", "a ROOT file", "uproot"),
    "fits": ("astronomy", "FITS", "astropy"),
    "votable": ("astronomy", "a VOTable", "astropy"),
    "hdf5": ("hdf5", "HDF5", "h5py"),
    "workbook": ("workbook", "an Excel workbook", "python_calamine"),
}


def open_table(raw_path: bytes, code: str, table: bytes) -> Any:
    path = os.fsdecode(raw_path)
    module, name, library = _READERS[code]
    for needed in (library, "pyarrow"):
        need(needed, f"{path} is {name}, which", FORMATS)
    from .table import LentTable

    return LentTable(
        path, name, getattr(import_module(f".{module}", __name__), f"open_{code}"), os.fsdecode(table)
    )


def parquet_encoder() -> Any:
    need("pyarrow", "writing Parquet", FORMATS)
    from .arrow import ParquetEncoder

    return ParquetEncoder()

"""A whole table as arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._columns import LOG, typed_by_text
from ._core import InputError
from ._options import refuse_unknown_options
from ._results import Result
from ._sources import Dialect, is_stream, paths_of, source_of
from ._tables import Data

if TYPE_CHECKING:
    from typing import Unpack


def read(path: Data, **dialect: Unpack[Dialect]) -> Result:
    """All columns of a file of any format that bellfit takes, or of an Arrow stream.

    To fit a file, give its path to `fit`, which reads only what it uses.
    """
    refuse_unknown_options(dialect, Dialect)
    if (source := source_of(path, dialect)) is None:
        raise InputError("`read` takes a path or an Arrow stream")
    table, notes = source.read()
    for note in notes:
        LOG.warning(note)
    return Result(
        {name: values if texts is None else typed_by_text(texts)[values] for name, values, texts in table}
    )


def in_memory(data: Data) -> Data:
    """Reads it if it is a path or a stream."""
    return read(data) if paths_of(data) or is_stream(data) else data

"""Tables that the library reads by itself: files, and Arrow streams."""

import os
from typing import Literal, TypedDict

from . import _core
from ._tables import Data

_SEPARATORS = {"tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Dialect(TypedDict, total=False):
    separator: str | None
    decimal: Literal[".", ","] | None
    header: bool
    """False for --no-header."""
    missing: str | float | list[str | float] | tuple[str | float, ...]
    table: str | int
    """A file's table, tree or sheet, by its name or its number from 1."""
    raw_text: bool


def paths_of(data: Data) -> list[bytes]:
    given = data if isinstance(data, list | tuple) else [data]
    return list(map(os.fsencode, given)) if all(isinstance(own, str | os.PathLike) for own in given) else []


def is_stream(data: Data) -> bool:
    """A table that is an array too gives its columns one by one, which keeps the types of its keys."""
    return hasattr(data, "__arrow_c_stream__") and not hasattr(data, "__array__")


def source_of(data: Data, dialect: Dialect) -> _core.Source | None:
    """None for data in arrays."""
    if hasattr(type(data), "collect"):
        raise _core.InputError("the data are a lazy table; give its collect(), or the path that it reads")
    paths = paths_of(data)
    if not paths and not is_stream(data):
        if dialect:
            raise _core.InputError(f"`{next(iter(dialect))}` says how to read a file, but the data are none")
        return None
    separator, decimal = dialect.get("separator"), dialect.get("decimal")
    if separator is not None and len((separator := _SEPARATORS.get(separator, separator)).encode()) != 1:
        raise _core.InputError(f"`separator` is one character, 'tab' or 'space', not {separator!r}")
    if decimal not in (None, ".", ","):
        raise _core.InputError(f"`decimal` is '.' or ',', not {decimal!r}")
    missing = dialect.get("missing", ())
    return _core.Source(
        paths,
        None if paths else data,
        separator,
        decimal,
        dialect.get("header", True),
        list(map(str, missing if isinstance(missing, list | tuple) else [missing])),
        str(dialect.get("table", "")),
        dialect.get("raw_text", False),
    )

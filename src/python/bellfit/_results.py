"""A command's table."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _core, _display, _drawing
from ._columns import Columns, library_table
from ._optional import need
from ._options import refuse_unknown_options

if TYPE_CHECKING:
    from typing import Unpack

AnyPath = str | os.PathLike[str]
Axes = Sequence[tuple[str, float, float, int]]
_FORMATS = ("csv", "table", "json")


class PictureOptions(TypedDict, total=False):
    log_y: bool
    bins: int
    title: str
    x_label: str


def picture_of(
    options: PictureOptions, usable: Sequence[str] = tuple(PictureOptions.__annotations__)
) -> _core.Picture:
    refuse_unknown_options(options, PictureOptions)
    if useless := [name for name in options if name not in usable]:
        raise _core.InputError(f"this picture takes no `{useless[0]}`, only: {', '.join(usable)}")
    return _core.Picture(
        bool(options.get("log_y")),
        int(options.get("bins", 0)),
        options.get("title", ""),
        options.get("x_label", ""),
    )


def saved(text: str, path: AnyPath | None) -> str:
    if path is not None:
        if Path(path).suffix.lower() in (".png", ".pdf", ".jpg", ".jpeg", ".eps"):
            raise _core.InputError(f"{path}: for that format, use plot().figure.savefig(path)")
        Path(path).write_text(text, encoding="utf-8")
    return text


class Result(Columns):
    """A dict of equally long arrays, with the command line's columns."""

    def __init__(self, columns: Mapping[str, Any] | Any = (), keys: Sequence[str] = ()) -> None:
        super().__init__(columns)
        self._keys = tuple(keys)

    def to_pandas(self) -> Any:
        """A pandas DataFrame."""
        return need("pandas", "to_pandas").DataFrame(self)

    def to_polars(self) -> Any:
        """A polars DataFrame, with null for what is not known."""
        polars = need("polars", "to_polars")
        return polars.DataFrame(
            {name: own.tolist() if own.dtype == object else own for name, own in self.items()},
            nan_to_null=True,
        )

    def to_arrow(self) -> Any:
        """A pyarrow Table, with null for what is not known."""
        pyarrow = need("pyarrow", "to_arrow")
        return pyarrow.table({name: pyarrow.array(own, from_pandas=True) for name, own in self.items()})

    def write(
        self, path: AnyPath, format: Literal["csv", "table", "json"] = "csv", raw_text: bool = False
    ) -> None:
        """As -o does: whole or not at all, packed if the name ends in .gz, and as Parquet if in .parquet."""
        if format not in _FORMATS:
            raise _core.InputError(f"`format` is one of {_FORMATS}, not {format!r}")
        wholes = [name for name, own in self.items() if own.dtype.kind in "iu"]
        _core.write(library_table(self, wholes), os.fsencode(path), _FORMATS.index(format), raw_text)

    def svg(self, path: AnyPath | None = None, **options: Unpack[PictureOptions]) -> str:
        """The picture of --plot, which is also saved if there is a path."""
        return saved(self._svg(options), path)

    def plot(self, ax: Any = None, **options: Unpack[PictureOptions]) -> Any:
        """Draws into a matplotlib axis, by default a new one, and returns that."""
        self._svg(options)  # which refuses what cannot be drawn
        ax = _drawing.axis_or_new(ax)
        self._draw(ax)
        return _drawing.finish(ax, options)

    def _svg(self, options: PictureOptions) -> str:
        raise _core.InputError("only the results of fit, scan, search and toys have a picture")

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError

    def _table(self) -> _core.EarlierFit:
        return library_table(self, self._keys)

    def _words(self) -> str:
        return _display.statuses(self) + _display.rows(self)

    def _repr_html_(self) -> str:
        try:
            return self._words() + _display.image(self._svg({}))
        except _core.InputError:
            return self._words()


class Scan(Result):
    """With what its picture needs."""

    def __init__(
        self, columns: Columns, keys: Sequence[str], axes: Axes, top: int, has_weights: bool
    ) -> None:
        super().__init__(columns, keys)
        self._axes, self._top, self._has_weights = axes, top, has_weights

    def _svg(self, options: PictureOptions) -> str:
        table = library_table({name: self[name] for name in (*self._keys, "log_likelihood")}, self._keys)
        return _core.scan_plot(
            table, self._axes, self._top, picture_of(options, ("title", "x_label")), self._has_weights
        )

    def _draw(self, ax: Any) -> None:
        _drawing.draw_scan(ax, self["log_likelihood"], self._axes, not self._has_weights)


class Limits(Result):
    """Of a search, with what its picture needs."""

    def __init__(self, columns: Columns, keys: Sequence[str], axes: Axes, level: float, toys: int) -> None:
        super().__init__(columns, keys)
        self._axes, self._level, self._toys = axes, level, toys

    def _svg(self, options: PictureOptions) -> str:
        picture = picture_of(options, ("title", "x_label", "log_y"))
        return _core.limit_plot(self._table(), self._axes, self._level, self._toys, picture)

    def _draw(self, ax: Any) -> None:
        place = next(place for place, axis in enumerate(self._axes) if axis[3] > 1)
        names = list(self)[len(self._keys) :]
        first_group = {name: self[name][: self._axes[place][3]] for name in names}
        _drawing.draw_limits(
            ax,
            first_group,
            names[place],
            f"{100 * self._level:g}% upper limit on {names[len(self._axes) + 1]}",
        )


class Toys(Result):
    """With the picture of their pulls."""

    def _svg(self, options: PictureOptions) -> str:
        pulls = {name: own for name, own in self.items() if name == "set" or name.endswith("_pull")}
        return _core.pull_plot(library_table(pulls), picture_of(options, ("title",)))

    def _draw(self, ax: Any) -> None:
        _drawing.draw_pulls(ax, self)

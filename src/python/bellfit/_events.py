"""Choosing the events. The library does that, as it does for a file, unless they can stay on a GPU."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Array, is_on_gpu, to_host
from ._columns import LOG, Keys
from ._core import InputError
from ._histograms import bin_table_of
from ._options import BinSizes, Exclude, Window, bounds_of, formulas_of, gaps_of, sizes_of, texts_of
from ._sources import Dialect, paths_of, source_of
from ._tables import Cells, Data, cells_of, doubles_of, headers_of, refuse_absent, rows_of, split

Names = str | Sequence[str] | Mapping[str, str] | None
"""One name, several, or a short name for each header."""

Choice = str | Sequence[str] | Array
"""Columns of the data by their names, or the numbers themselves."""


class EventOptions(Dialect, total=False):
    define: Mapping[str, str]
    where: str | Sequence[str]
    window: Window
    exclude: Exclude
    errors: Choice | Mapping[str, str | Array]
    """For each observed column, or by their names for some."""
    correlations: Choice
    counts: Choice
    weights: Choice
    group_by: Choice
    bin_by: Mapping[str, Sequence[float]]
    split_by: str | Array
    """Each of its keys is a sample, and a group's samples are fitted together."""
    optional: str | Sequence[str]
    """Observed columns that a row may lack."""
    edges: Mapping[str, tuple[str, str]]
    """A row is a bin, whose edges in an observed column are in these two columns."""
    bin_width: BinSizes
    binned: BinSizes
    variances: Choice


@dataclass
class Rows:
    """What has become of the data's rows."""

    events: Array | Callable[[], Array]
    """Each row's place among the events, or -1, or a function that reads the file again for that. For
    events that stayed on a GPU, whether it is one."""
    keys: dict[str, Keys]
    has_samples: bool = False
    """Whether the last key is that of a joint fit's samples."""
    fingerprint: int | None = None

    @property
    def group_keys(self) -> int:
        return len(self.keys) - self.has_samples

    def put_back(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """In the data's own order, with NaN for the rows left out."""
        if callable(self.events):
            self.events = self.events()
        events = to_host(self.events)
        if events.dtype == bool:
            events = np.where(events, np.cumsum(events) - 1, -1)
        return np.asarray(np.append(values, np.nan)[events])


def _names_in(choice: Choice) -> list[str] | None:
    if isinstance(choice, str):
        return [choice]
    is_list = isinstance(choice, list | tuple) and all(isinstance(name, str) for name in choice)
    return list(choice) if is_list else None


class Request:
    """The data's columns, with the arrays that options give, and what is asked of them.

    A column that is not defined goes by its place, as in "@3", so that no short name can be taken for it.
    In a file or a stream, the library finds each by its name.
    """

    def __init__(
        self,
        data: Data,
        columns: Names,
        *,
        define: Mapping[str, str] | None = None,
        where: str | Sequence[str] = (),
        window: Window = None,
        exclude: Exclude = None,
        errors: Choice | Mapping[str, str | Array] = None,
        correlations: Choice = None,
        counts: Choice = None,
        weights: Choice = None,
        group_by: Choice = None,
        bin_by: Mapping[str, Sequence[float]] | None = None,
        split_by: str | Array = None,
        optional: str | Sequence[str] = (),
        edges: Mapping[str, tuple[str, str]] | None = None,
        bin_width: BinSizes = None,
        binned: BinSizes = None,
        variances: Choice = None,
        is_quiet: bool = False,
        **dialect: Any,
    ) -> None:
        self._is_quiet = is_quiet
        self._source = source_of(data, cast(Dialect, dialect))
        names = texts_of(list(columns) if isinstance(columns, Mapping) else columns or ())
        if self._source is None and (table := bin_table_of(data, names)):
            if any(option is not None for option in (counts, weights, edges, bin_width, variances)):
                raise InputError("a histogram has its own contents and edges; leave out those options")
            data, columns, edges = table.columns, None, table.edges
            counts, weights, variances = (
                (None, "content", "variance") if table.is_weighted else ("content", None, None)
            )
        self._data = data
        headers = headers_of(data) if self._source is None else [] if names or edges else self._source.names()
        self._is_plain = headers is None
        self._headers = headers or []
        self._arrays: dict[str, Array] = {}  # that are known to be numbers, or that options gave
        self._define = dict(formulas_of("define", define))
        if (cuts := _names_in(where)) is None:
            raise InputError("`where` takes texts, such as 'pt>3'; apply a mask to the data yourself")
        self._where = cuts
        self._bin_by = dict(bin_by or {})
        self._edges = {name: self._find_edges(name, ends) for name, ends in (edges or {}).items()}
        self._bin_width, self._binned = sizes_of(bin_width), sizes_of(binned)
        self._observed = self._observe(list(self._edges) if columns is None and self._edges else columns)
        self._variances = "".join(self._choose(variances, "variances"))
        self._bounds = bounds_of(window, list(self._observed))
        self._gaps = gaps_of(exclude, list(self._observed))
        self._errors = self._choose_errors(errors)
        self._correlations = self._choose(correlations, "correlations")
        self._weighting = self._choose(counts, "counts") + self._choose(weights, "weights")
        self._are_counts = counts is not None
        if len(self._weighting) > 1:
            raise InputError("give one column of counts or of weights, not more")
        self._gpus = {
            array.__dlpack_device__()[1] if is_on_gpu(array) else None for array in self._arrays.values()
        }
        if len(self._gpus) > 1:
            raise InputError("the columns are not all in the same place; move them to one device")
        self._keys = self._choose_keys(group_by, "group")
        self._samples = self._choose_keys(split_by, "sample")
        if len(self._samples) > 1:
            raise InputError("`split_by` takes one column; `define` one that combines them")
        self._optional = texts_of(optional)

    def select(self, threads: int, covariates: Sequence[str], maps_rows: bool = False) -> _core.Selected:
        weighting = "".join(self._weighting)
        selection = _core.Selection(
            list(self._observed.items()),
            list(self._define.items()),
            self._where,
            list(zip(self._observed, self._bounds, strict=True)),
            self._gaps,
            list(self._keys.values()),
            [(name, list(map(float, edges))) for name, edges in self._bin_by.items()],
            weighting if self._are_counts else "",
            "" if self._are_counts else weighting,
            self._errors,
            self._correlations,
            covariates,
            "".join(self._samples.values()),
            self._optional,
            list(self._edges.items()),
            self._bin_width,
            self._binned,
            self._variances,
        )
        if self._source is None:
            selected = _core.Selected(list(map(str, self._headers)), self._fetch, selection, threads)
        else:
            selected = _core.Selected(self._source, selection, maps_rows, threads)
        for note in [] if self._is_quiet else selected.notes:
            LOG.warning(note)
        return selected

    def load(
        self, model: _core.Model, device: str, threads: int, on_host: bool
    ) -> tuple[_core.Likelihood, Rows]:
        """`on_host` takes events that are on a GPU through the host, as a picture needs."""
        gpu = next(iter(self._gpus), None)
        needs_host = self._keys or self._where or self._define or self._bin_by or "=" in "".join(self._errors)
        has_bins = self._edges or self._bin_width or self._binned or self._variances
        if gpu is not None and not (on_host or needs_host or has_bins or self._samples or self._optional):
            return self._load_on_gpu(model, device, threads)
        is_file = bool(paths_of(self._data))
        selected = self.select(threads, model.names_in_formulas(), maps_rows=not is_file)
        rows = self._rows_of(selected)
        if is_file:
            rows.events = lambda: self._map_rows(threads, model, rows.fingerprint)
        return _core.Likelihood(
            selected, model, f"cuda:{gpu}" if gpu is not None and device == "auto" else device, threads
        ), rows

    def _rows_of(self, selected: _core.Selected) -> Rows:
        event_of_row, row_of_group = selected.take_rows()
        edges = {f"{name}_{end}": "" for name in self._bin_by for end in ("lo", "hi")}
        keys: dict[str, Keys] = {}
        for number, (name, key) in enumerate({**self._keys, **edges, **self._samples}.items()):
            if not key or key in self._define:
                keys[name] = float
            elif self._source is not None:
                keys[selected.key_names()[number]] = None
            else:
                typed = rows_of(self._column(key), row_of_group)
                # An efficiency may add samples that no row has.
                keys[name] = (selected.key_texts(number), typed) if self._samples else typed
        return Rows(event_of_row, keys, bool(self._samples), selected.fingerprint())

    def _map_rows(self, threads: int, model: _core.Model, fingerprint: int | None) -> Array:
        self._is_quiet = True
        selected = self.select(threads, model.names_in_formulas(), maps_rows=True)
        if selected.fingerprint() != fingerprint:
            raise InputError("the file has changed since its events were read; make a new Likelihood")
        return selected.take_rows()[0]

    def _load_on_gpu(self, model: _core.Model, device: str, threads: int) -> tuple[_core.Likelihood, Rows]:
        covariates = {
            name: self._find_numbers(name)
            for name in model.names_in_formulas()
            if name in self._headers and self._find(name) not in self._observed.values()
        }
        if not all(is_on_gpu(self._arrays[place]) for place in covariates.values()):
            raise InputError("the columns are not all in the same place; move them to one device")
        used = self._rows_on_gpu()
        is_whole = bool(used.all())

        def take(places: Sequence[str]) -> list[Array]:
            return [self._arrays[place] if is_whole else self._arrays[place][used] for place in places]

        likelihood = _core.Likelihood(
            list(self._observed),
            take(list(self._observed.values())),
            self._bounds,
            self._gaps,
            take(self._errors),
            take(self._correlations),
            take(self._weighting)[0] if self._weighting else None,
            self._are_counts,
            list(map(str, self._headers)),
            list(zip(covariates, take(list(covariates.values())), strict=True)),
            model,
            device,
            threads,
        )
        return likelihood, Rows(used, {})

    def _rows_on_gpu(self) -> Array:
        """Those that have all their numbers, inside the window and outside its gaps."""
        first, *others = self._arrays.values()
        if any(len(column) != len(first) for column in others):
            raise InputError(f"all columns must have the {len(first)} rows of the first")
        used = first == first
        for column in others:
            used &= column == column
        complete = int(used.sum())
        for place, (lo, hi) in zip(self._observed.values(), self._bounds, strict=True):
            used &= (self._arrays[place] >= lo) & (self._arrays[place] <= hi)
        for name, (lo, hi) in self._gaps:
            used &= (self._arrays[self._observed[name]] <= lo) | (self._arrays[self._observed[name]] >= hi)
        for lost, cause in (
            (len(first) - complete, "a missing cell"),
            (complete - int(used.sum()), "a value outside the window"),
        ):
            if lost:
                LOG.warning("left out %d of %d rows for %s", lost, len(first), cause)
        return used

    def _column(self, place: str) -> Array:
        return self._arrays[place] if place in self._arrays else self._data[self._headers[int(place[1:]) - 1]]

    def _fetch(self, column: int) -> Cells:
        cells = cells_of(self._column(f"@{column + 1}"))
        if cells[0].ndim != 1:
            raise InputError(f"column '{self._headers[column]}' has more than one number in a row")
        return cells

    def _add(self, header: str, array: Array) -> str:
        if self._source is not None:
            raise InputError(f"{header}: with a file or a stream, give the name of one of its columns")
        self._headers.append(header)
        self._arrays[f"@{len(self._headers)}"] = array
        return f"@{len(self._headers)}"

    def _find(self, header: Any) -> str:
        if header in self._define or self._source is not None:
            return str(header)
        if header in self._headers:
            return f"@{self._headers.index(header) + 1}"
        if self._is_plain:
            raise InputError(f"a plain array has no column '{header}'; give the numbers themselves")
        raise refuse_absent(header, [*self._headers, *self._define])

    def _find_numbers(self, header: Any) -> str:
        place = self._find(header)
        if header not in self._define and self._source is None:
            self._arrays[place] = doubles_of(self._column(place), header)
        return place

    def _find_edges(self, name: str, ends: tuple[str, str]) -> tuple[str, str]:
        """Defines the observed column as their middle, if the data lack it."""
        if _names_in(ends) is None or isinstance(ends, str) or len(ends) != 2:
            raise InputError(f"`edges` takes the names of two columns for '{name}'")
        lo, hi = map(self._find_numbers, ends)
        if name not in self._headers and self._source is None:
            self._define.setdefault(name, f"(`{lo}`+`{hi}`)/2")
        return lo, hi

    def _observe(self, columns: Names) -> dict[str, str]:
        """A plain array's columns are x, y and z, or from four on x1, x2 and so on, unless they are named."""
        names = [columns] if isinstance(columns, str) else list(columns or self._headers)
        if len(set(names)) < len(names):
            raise InputError(f"a column is named twice: {names}")
        if not self._is_plain:
            if columns is None and len(self._headers) + len(self._define) != 1:
                choices = ", ".join(map(str, [*self._headers, *self._define]))
                raise InputError(f"choose the observed columns with `columns`, from: {choices}")
            header_of = columns if isinstance(columns, Mapping) else {}
            return {str(name): self._find_numbers(header_of.get(name, name)) for name in names}
        values = split(self._data)
        usual = list("xyz"[: len(values)]) if len(values) <= 3 else [f"x{c + 1}" for c in range(len(values))]
        own = usual if not names or any(name in self._define for name in names) else names
        if len(own) != len(values):
            raise InputError(f"{len(own)} names were given for an array of {len(values)} columns")
        for name, array in zip(own, values, strict=True):
            self._add(name, array)
        return {name: self._find(name) for name in names or own}

    def _choose(self, choice: Choice, option: str) -> list[str]:
        if choice is None:
            return []
        names = _names_in(choice)
        if names is None:
            return [self._add(f"{option}[{c}]", array) for c, array in enumerate(split(choice))]
        return list(map(self._find_numbers, names))

    def _choose_errors(self, choice: Choice | Mapping[str, str | Array]) -> list[str]:
        if not isinstance(choice, Mapping):
            return self._choose(choice, "errors")
        return [
            f"{name}={place}"
            for name, own in choice.items()
            for place in self._choose(own, f"errors of {name}")
        ]

    def _choose_keys(self, choice: Choice, name_of_array: str) -> dict[str, str]:
        if choice is None:
            return {}
        names = _names_in(choice) if not self._is_plain or isinstance(choice, str) else None
        return (
            {name_of_array: self._add(name_of_array, choice)}
            if names is None
            else {name: self._find(name) for name in names}
        )

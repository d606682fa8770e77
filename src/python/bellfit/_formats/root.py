"""ROOT's trees and RNTuples, by uproot."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import awkward as ak
import pyarrow as pa
import uproot

from .table import LIST, ROWS_IN_BATCH, Table, array_of, choose, ranges_of, type_of

_TREES = ("TTree", "TNtuple", "TNtupleD")
_RNTUPLE = "ROOT::RNTuple"


def open_root(path: str, table: str) -> Table:
    # With a dict, a colon in the path is no object's name. Without a cache, a batch is freed once it is used.
    file = uproot.open({path: None}, array_cache=None, handler=uproot.MultithreadedFileSource)
    classes = {
        name: kind for name, kind in file.classnames(cycle=False).items() if kind in (*_TREES, _RNTUPLE)
    }
    name = list(classes)[choose(path, list(classes), table, "tree")]
    return _of_rntuple(file[name]) if classes[name] == _RNTUPLE else _of_tree(file[name])


def _fields_of(branch: Any) -> list[tuple[str | None, pa.DataType]]:
    """A branch with a list of leaves is a column for each."""
    interpretation = branch.interpretation
    if isinstance(interpretation, uproot.AsStrings):
        return [(None, pa.large_string())]
    if not isinstance(interpretation, uproot.interpretation.numerical.Numerical):
        return [(None, pa.struct([]) if branch.branches else LIST)]
    dtype = interpretation.to_dtype
    return [(leaf, type_of(dtype[leaf])) for leaf in dtype.names] if dtype.names else [(None, type_of(dtype))]


def _batch_edges(branches: list[Any], rows: int) -> list[int]:
    """Where a basket of the branch with the longest ones ends, so that few are unpacked twice."""
    edges = [0]
    for offset in min((branch.entry_offsets for branch in branches), key=len):
        if edges[-1] + ROWS_IN_BATCH <= offset < rows:
            edges.append(offset)
    return [*edges, rows]


def _of_tree(tree: Any) -> Table:
    columns = [(branch, *field) for branch in tree.itervalues(recursive=True) for field in _fields_of(branch)]

    def batches(places: list[int]) -> Iterator[list[pa.Array]]:
        wanted = [columns[place] for place in places]
        branches = {id(branch): branch for branch, _, _ in wanted}
        for first, end in pairwise(_batch_edges(list(branches.values()), tree.num_entries)):
            read = {
                key: own.array(entry_start=first, entry_stop=end, library="np")
                for key, own in branches.items()
            }
            yield [array_of(read[id(branch)][leaf or ...]) for branch, leaf, _ in wanted]

    fields = [(f"{branch.name}.{leaf}" if leaf else branch.name, kind) for branch, leaf, kind in columns]
    return Table(pa.schema(fields), tree.num_entries, batches, was_chosen=True)


def _of_rntuple(ntuple: Any) -> Table:
    def read(rows: slice, names: list[str]) -> pa.Table:
        arrays = ntuple.arrays(names, entry_start=rows.start, entry_stop=rows.stop)
        return ak.to_arrow_table(arrays, extensionarray=False)

    schema = read(slice(0, 0), ntuple.keys(recursive=False)).schema

    def batches(columns: list[int]) -> Iterator[list[pa.Array]]:
        names = [schema.names[column] for column in columns]
        for rows in ranges_of(ntuple.num_entries):
            table = read(rows, names)
            yield [table[name].combine_chunks() for name in names]

    return Table(schema, ntuple.num_entries, batches, was_chosen=True)

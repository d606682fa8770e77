"""Every format against CSV, through the command that pip installs and through the module."""

import io
import subprocess
import sys
from pathlib import Path

import astropy
import awkward as ak
import bellfit
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from pyarrow import feather

BIG = 2**62 + 1  # A double cannot tell it from its neighbours.
OPTIONS = ["-c", "x,y", "--group-by", "source,kind", "--where", "y<2", "--window", "x=-9:9"]
WRITTEN_BY_ROOT = Path(__file__).parent / "written_by_root.root"


def command(*arguments, status=0, before=""):
    code = f"import sys; {before}\nfrom bellfit.__main__ import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout if status == 0 else done.stderr


def events(rows=400):
    random = np.random.default_rng(1)
    x = random.normal(1, 2, rows).round(9)  # A workbook keeps 16 digits.
    x[::17] = np.nan
    return pd.DataFrame(
        {
            "x": x,
            "y": random.normal(size=rows).round(2).astype(np.float32).astype(np.float64).round(2),
            "source": BIG + random.integers(0, 2, rows),
            "kind": random.choice(["a b", "c"], rows),
        }
    )


def astropy_table(frame):
    table = Table({name: np.asarray(frame[name], dtype="S" if name == "kind" else None) for name in frame})
    table["x"] = MaskedColumn(frame["x"].fillna(1.5), mask=frame["x"].isna())
    return table


def write_tree(frame, path):
    with uproot.recreate(path) as file:
        tree = file.mktree("folder/events", {"x": "f8", "y": "f8", "source": "i8", "kind": "string"})
        for part in (frame[:150], frame[150:]):
            tree.extend(
                {**{name: part[name].to_numpy() for name in part}, "kind": ak.Array(list(part["kind"]))}
            )


def write_rntuple(frame, path):
    with uproot.recreate(path) as file:
        file.mkrntuple("events", ak.Array({name: list(frame[name]) for name in frame}))


def write_workbook(frame, path):
    book = openpyxl.Workbook()
    book.active.append(["Events of May"])
    book.active.append(list(frame))
    for x, y, source, kind in frame.itertuples(index=False):
        book.active.append([None if np.isnan(x) else x, y, str(source), kind])
    book.create_sheet("empty")
    book.save(path)


def write_stream(frame, path):
    table = pa.table(frame)
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=99)


WRITERS = {
    "parquet": lambda frame, path: frame.astype({"kind": "category"}).to_parquet(path, row_group_size=150),
    "feather": lambda frame, path: feather.write_feather(frame, path, chunksize=150),
    "arrows": write_stream,
    "root": write_tree,
    "rntuple": write_rntuple,
    "fits": lambda frame, path: astropy_table(frame).write(path),
    "fits.gz": lambda frame, path: astropy_table(frame).write(path),
    "vot": lambda frame, path: astropy_table(frame).write(path, format="votable"),
    "xml": lambda frame, path: astropy_table(frame).write(path, format="votable", tabledata_format="binary2"),
    "h5": lambda frame, path: astropy_table(frame).write(path, path="run/events", serialize_meta=True),
    "xlsx": write_workbook,
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    events().to_csv(folder / "events.csv", index=False)
    for ending, write in WRITERS.items():
        write(events(), folder / f"events.{ending}")
    return {ending: folder / f"events.{ending}" for ending in ("csv", *WRITERS)}


@pytest.mark.parametrize("ending", WRITERS)
def test_each_format_gives_the_bytes_that_csv_gives(files, ending):
    expected = command("fit", files["csv"], *OPTIONS)
    assert expected.count(",ok,") == 4
    assert command("fit", files[ending], *OPTIONS) == expected


@pytest.mark.parametrize("ending", ["csv", *WRITERS])
def test_a_path_gives_the_fit_of_the_data_frame(files, ending):
    options = {"columns": "x", "group_by": ["source", "kind"], "where": "y<2"}
    found, expected = bellfit.fit(files[ending], **options), bellfit.fit(events(), **options)
    assert found["source"].dtype == np.int64
    for name in ("source", "kind", "events", "mean_x", "log_likelihood"):
        assert found[name].tolist() == expected[name].tolist()


@pytest.mark.parametrize("ending", sorted(set(WRITERS) - {"fits.gz"}))
def test_a_file_that_is_cut_short_is_refused(files, ending, tmp_path):
    whole = files[ending].read_bytes()
    (tmp_path / "cut").write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(bellfit.InputError, match=r"cut cannot be read as .* damaged or cut short"):
        bellfit.fit(tmp_path / "cut", ["x", "y"], group_by=["source", "kind"])


def test_files_of_several_formats_are_one_table(files):
    paths = [files[ending] for ending in ("parquet", "csv", "fits", "root")]
    fit = bellfit.fit(paths, "x", group_by="@file")
    assert fit["file"].tolist() == list(map(str, paths))
    assert fit["mean_x"] == pytest.approx([events()["x"].mean()] * 4, rel=1e-9)


def test_a_stream_is_read_in_its_batches():
    table = pa.table(events())
    fit = bellfit.fit(table.to_reader(max_chunksize=33), "x", group_by="source")
    assert dict(zip(fit["source"], fit["mean_x"], strict=True)) == pytest.approx(
        events().groupby("source")["x"].mean().to_dict(), rel=1e-9
    )
    with pytest.raises(bellfit.InputError, match="give the name of one of its columns"):
        bellfit.fit(table.to_reader(), "x", weights=np.ones(400))


def test_table_chooses_by_name_or_number_and_a_wrong_one_lists_the_others(tmp_path):
    tables = {
        name: np.rec.fromarrays([mean + np.arange(-2.0, 3)], names="x") for name, mean in (("A", 1), ("B", 7))
    }
    fits.HDUList(
        [fits.PrimaryHDU(), *(fits.BinTableHDU(own, name=name) for name, own in tables.items())]
    ).writeto(tmp_path / "t.fits")
    with (
        h5py.File(tmp_path / "t.h5", "w") as hdf5,
        uproot.recreate(tmp_path / "t.root") as root,
        pd.ExcelWriter(tmp_path / "t.xlsx") as book,
    ):
        for name, own in tables.items():
            hdf5[name] = own
            root.mktree(name, {"x": "f8"}).extend({"x": own["x"]})
            pd.DataFrame(own).to_excel(book, sheet_name=name, index=False)
    for path in tmp_path.iterdir():
        assert [bellfit.fit(path, table=table)["mean_x"][0] for table in ("A", "b", 2)] == pytest.approx(
            [1, 7, 7]
        )
        for table in ({}, {"table": "C"}):
            with pytest.raises(bellfit.InputError, match=r"from: 1 \(A\), 2 \(B\)"):
                bellfit.fit(path, **table)


def test_table_is_refused_where_there_is_no_choice(files):
    assert "--table" in command("fit", files["parquet"], "-c", "x", "--table", "events", status=2)


def test_nulls_of_fits_are_those_before_scaling(tmp_path):
    unit = fits.BinTableHDU.from_columns([fits.Column("n", "I", null=-1, array=[2, 4, -1, 6])])
    unit.header["TSCAL1"], unit.header["TZERO1"] = 0.5, 10
    unit.writeto(tmp_path / "binary.fits")
    fits.TableHDU.from_columns([fits.Column("n", "I4", null="-1", array=[11, 12, -1, 13])]).writeto(
        tmp_path / "text.fits"
    )
    for path in tmp_path.iterdir():
        fit = bellfit.fit(path)
        assert (fit["events"][0], fit["mean_n"][0]) == (3, pytest.approx(12))


def test_a_tree_that_root_wrote():
    """See write_with_root.py. Entry i has i in every branch."""
    for table, column in [("tree", name) for name in ("real", "packed", "small", "leaves.b")] + [
        ("tuple", "u"),
        ("fields", "real"),
    ]:
        fit = bellfit.fit(WRITTEN_BY_ROOT, {"x": column}, table=table)
        assert (fit["events"][0], fit["mean_x"][0]) == (100, pytest.approx(49.5))
    fit = bellfit.fit(WRITTEN_BY_ROOT, "real", table="tree", group_by=["word", "is_odd"])
    assert (fit["word"].tolist(), fit["mean_real"].tolist()) == (["even", "odd"], pytest.approx([49, 50]))
    for table, column in ("tree", "jagged"), ("tree", "three"), ("fields", "jagged"):
        with pytest.raises(bellfit.InputError, match="holds a list in each row, as a jagged branch"):
            bellfit.fit(WRITTEN_BY_ROOT, column, table=table)


@pytest.mark.parametrize(
    ("path", "column"),
    [
        ("fits/tests/data/tb.fits", "c3"),
        ("fits/tests/data/btable.fits", "mag"),
        ("votable/tests/data/irsa-nph-m31.xml", "ra"),
    ],
)
def test_files_that_astropy_ships(path, column):
    path = Path(astropy.__file__).parent / "io" / path
    expected = np.mean(np.ma.asarray(Table.read(path)[column]).astype(float))
    assert bellfit.fit(path, column)[f"mean_{column}"][0] == pytest.approx(expected, rel=1e-7)


def test_files_that_pyarrow_ships():
    paths = sorted((Path(pa.__file__).parent / "tests/data/parquet").glob("v0.7.1*.parquet"))
    assert paths
    for path in paths:
        table = pq.read_table(path)
        column = next(field.name for field in table.schema if field.type == pa.float64())
        assert bellfit.fit(path, {"x": column})["mean_x"][0] == pytest.approx(
            np.mean(table[column].to_numpy())
        )


def test_a_parquet_output_has_types_and_is_read_back(files, tmp_path):
    command(
        "fit",
        files["parquet"],
        *OPTIONS,
        "-o",
        tmp_path / "fit.parquet",
        "--members",
        tmp_path / "members.parquet",
    )
    written = pq.read_table(tmp_path / "fit.parquet").to_pandas()
    expected = pd.read_csv(io.StringIO(command("fit", files["csv"], *OPTIONS)))
    pd.testing.assert_frame_equal(written.drop(columns="reason"), expected.drop(columns="reason"), rtol=1e-14)
    members = pq.read_table(tmp_path / "members.parquet")
    assert members["source"].to_pylist() == events()["source"].tolist()
    assert members["x"].null_count == events()["x"].isna().sum()
    scores = pd.read_csv(
        io.StringIO(command("eval", files["root"], *OPTIONS, "--params", tmp_path / "fit.parquet"))
    )
    assert scores.iloc[:, -1].tolist() == pytest.approx(expected["log_likelihood"].tolist(), rel=1e-12)


def test_a_missing_library_is_named_with_its_command(files):
    said = command("fit", files["root"], "-c", "x", status=2, before="sys.modules['uproot'] = None")
    assert "needs uproot" in said
    assert "pip install 'bellfit[formats]'" in said


def test_the_command_does_not_import_numpy_for_text(files):
    assert ",ok," in command("fit", files["csv"], *OPTIONS, before="sys.modules['numpy'] = None")


def test_a_dialect_and_a_whole_table(tmp_path):
    (tmp_path / "t.txt").write_text(f"1,5;{BIG};007\n-99;;7\n2,5;3;x\n")
    dialect = {"header": False, "separator": ";", "decimal": ",", "missing": -99}
    assert bellfit.fit(tmp_path / "t.txt", {"x": "@1"}, **dialect)["mean_x"] == pytest.approx([2])
    real, whole, text = bellfit.read(tmp_path / "t.txt", **dialect).values()
    assert real == pytest.approx([1.5, np.nan, 2.5], nan_ok=True)
    assert (whole.tolist(), text.tolist()) == ([BIG, None, 3], ["007", "7", "x"])
    with pytest.raises(bellfit.InputError, match="how to read a file"):
        bellfit.fit(np.arange(5.0), missing=3)


def test_members_of_a_file_are_in_its_rows(files):
    found = bellfit.Likelihood(files["parquet"], "x", model="a:gauss+b:gauss").members()
    assert np.isnan(found["p_a"]).tolist() == events()["x"].isna().tolist()


def test_the_masks_and_unsigned_nulls_that_astropy_writes(tmp_path):
    values, mask = [1, 2, 9, 3], [False, False, True, False]
    table = Table({kind: MaskedColumn(values, dtype=kind, mask=mask) for kind in ("u2", "u4", "i4", "f8")})
    table.write(tmp_path / "t.parquet")
    table.write(tmp_path / "nulls.fits")
    table.write(tmp_path / "masks.fits", serialize_method="data_mask")
    for path in tmp_path.iterdir():
        for column in table.colnames:
            assert bellfit.fit(path, {"x": column})["mean_x"] == pytest.approx([2]), (path.name, column)


def sheet_of(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path / "sheet.xlsx")
    return path / "sheet.xlsx"


@pytest.mark.parametrize(
    "rows",
    [
        [["x"], [1], [2, None, "width", 3, "a side note"], [3], [6]],
        [["A title"], [], ["x"], [1], [2], [3], [6]],
        [["A title"], ["id", "x"], ["", "cm"], ["a", "NA"], ["b", 1], ["c", 2], [], ["d", 3], ["e", 6]],
        [["x", "y"], ["cm", "s"], [1, 0], [2, 0], [3, 0], [6, 0]],
    ],
)
def test_a_sheet_loses_no_row_to_titles_units_or_side_notes(rows, tmp_path):
    fit = bellfit.fit(sheet_of(tmp_path, rows), "x")
    assert (fit["events"][0], fit["mean_x"][0]) == (4, pytest.approx(3))


def test_a_sheet_has_the_guards_of_text(tmp_path):
    rows = [["A title"], ["id", "x", "good"], ["a", 1, True], ["b", 2, True], ["c", 6, False]]
    assert bellfit.fit(sheet_of(tmp_path, rows), "x", where="good")["mean_x"] == pytest.approx([1.5])
    with pytest.raises(bellfit.InputError, match="Total"):
        bellfit.fit(sheet_of(tmp_path, [*rows, ["Total", 9]]), "x")
    with pytest.raises(bellfit.InputError, match="row 6, column 'x'"):
        bellfit.fit(sheet_of(tmp_path, [*rows, ["d", "lost"]]), "x")


def test_infinities_flags_and_dates_of_parquet(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [1, 2, np.inf, 4, 8],
            "good": [True, True, True, False, False],
            "day": pd.Timestamp("2024-01-31"),
        }
    )
    frame.to_parquet(path := tmp_path / "t.parquet")
    assert "row 3, column 'x'" in command("fit", path, "-c", "x", status=2)
    fit = bellfit.fit(path, "x", group_by=["good", "day"], missing="inf")
    assert (fit["good"].tolist(), fit["day"].tolist()) == ([True, False], ["2024-01-31"] * 2)
    fit.write(tmp_path / "fit.parquet")
    assert pq.read_table(tmp_path / "fit.parquet")["good"].to_pylist() == [True, False]
    assert bellfit.read(path)["good"].tolist() == frame["good"].tolist()

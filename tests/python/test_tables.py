"""Other libraries' tables give the fit that pandas gives, and none of their hidden values."""

import logging

import awkward as ak
import bellfit
import iminuit
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import QTable, Table
from astropy.utils.masked import Masked

BIG = 2**62 + 1
X = np.array([1.0, 2, 4, 8, 16, 32, 64, 128])
KEYS = [BIG, BIG + 1, BIG, BIG + 1, None, BIG, BIG + 1, BIG]


def test_masked_cells_and_missing_times_are_left_out():
    hidden = X > 100
    times = np.where(hidden, np.timedelta64("NaT"), X.astype("timedelta64[s]"))
    for column in (
        QTable({"x": Masked(X * units.m, mask=hidden)})["x"],
        Table({"x": np.ma.array(X, mask=hidden)})["x"],
        times,
        pd.Series(times),
        pd.Series(times + np.datetime64(0, "s")),
        pd.array([*X[:-1], None], dtype="Int64"),
        pl.Series([*X[:-1], None]),
        pa.chunked_array([X[:3], [*X[3:-1], None]]),
        ak.Array([*X[:-1], None]),
    ):
        for data in ({"x": column}, column):
            fit = bellfit.fit(data)
            assert (fit["events"][0], fit["mean_x"][0]) == (7, pytest.approx(X[:-1].mean()))
    assert bellfit.fit(QTable({"x": Masked(X * units.m, mask=hidden)}))["events"] == [7]


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"x": X, "key": pd.array(KEYS, dtype="Int64")}),
        pd.DataFrame({"x": X, "key": pd.array(KEYS, dtype="int64[pyarrow]")}),
        pl.DataFrame({"x": X, "key": KEYS}),
        pa.table({"x": X, "key": KEYS}),
        pa.record_batch({"x": X, "key": KEYS}),
        ak.Array({"x": X, "key": KEYS}),
        Table({"x": X, "key": np.ma.masked_equal([key or 0 for key in KEYS], 0)}),
    ],
    ids=lambda data: type(data).__module__,
)
def test_a_null_merges_no_keys(data):
    fit = bellfit.fit(data, "x", group_by="key")
    assert fit["key"].tolist() == [BIG, BIG + 1]
    assert fit["mean_x"] == pytest.approx([165 / 4, 74 / 3])


def test_packed_records_and_fits_records():
    records = np.zeros(8, [("flag", "u1"), ("x", "<f8"), ("key", "S3"), ("n", ">i4")])
    records["x"], records["key"], records["n"] = X, [b"a", b"b"] * 4, np.arange(8)
    for data in (records, records.view(np.recarray), fits.BinTableHDU(records).data):
        assert bellfit.fit(data, "x", group_by="key", where="n<6")["mean_x"] == pytest.approx([7, 14])
        assert bellfit.fit(data["x"])["mean_x"] == pytest.approx([X.mean()])
    sets = np.ones(2, [("flag", "u1"), ("mean_x", "f8"), ("sigma_x", "f8")])
    assert bellfit.Likelihood(np.ones(3))(sets) == pytest.approx([-1.5 * np.log(2 * np.pi)] * 2)


def test_a_group_without_events_stays_in_its_place():
    fit = bellfit.fit(
        {"x": [99, 1, 2, 3, 5, 3, 4], "key": list("cbbbaaa")}, "x", group_by="key", window=(-50, 50)
    )
    assert fit["key"].tolist() == ["c", "b", "a"]
    assert fit["status"].tolist() == ["too_few", "ok", "ok"]


def grouped(**options):
    return bellfit.Likelihood({"x": X, "key": [0, 1] * 4}, "x", group_by="key", **options)


def test_a_total_counts_a_constraint_once_and_minuit_gets_the_limits():
    options = {"constrain": {"mean_x": (0, 5)}, "limit": {"mean_x": (-3, 90)}}
    whole, likelihood = bellfit.Likelihood(X, **options), grouped(**options)
    sets = np.array([[9.0, 40], [20, 30]])
    assert likelihood.total(sets) == pytest.approx(whole(sets), rel=1e-12)
    assert likelihood.cost.grad(*sets[0]) == pytest.approx(-whole.gradient(sets[0]), rel=1e-12)
    minuit = iminuit.Minuit(likelihood.cost, 1, 30).migrad()
    assert list(minuit.limits) == [(-3, 90), (0, np.inf)]
    assert minuit.values[0] == pytest.approx(whole.fit()["mean_x"][0], abs=0.05)


def test_scores_by_group_warn_once_and_name_the_sum(caplog):
    likelihood = grouped()
    with caplog.at_level(logging.WARNING, "bellfit"):
        assert likelihood([9, 40]).sum() == pytest.approx(likelihood.total([9, 40]))
        likelihood([9, 40])
    assert sum("`total`" in message for message in caplog.messages) == 1


def test_evaluate_matches_rows_to_groups_by_their_keys():
    likelihood = grouped()
    fit = likelihood.fit()
    sets = {"key": fit["key"][::-1], "centre": fit["mean_x"][::-1], "sigma_x": fit["sigma_x"][::-1]}
    scores = likelihood.evaluate(sets, map={"mean_x": "centre"}, gradient=True)
    assert list(scores) == [*sets, "log_likelihood", "d_mean_x", "d_sigma_x"]
    assert scores["log_likelihood"] == pytest.approx(fit["log_likelihood"][::-1])
    crossed = bellfit.evaluate(
        {"x": X, "key": [0, 1] * 4}, "x", group_by="key", params={"mean_x": [1, 2], "sigma_x": [9, 9]}
    )
    assert (crossed["key"].tolist(), crossed["mean_x"].tolist()) == ([0, 1, 0, 1], [1, 1, 2, 2])
    assert crossed["log_likelihood"][1] == pytest.approx(
        -np.sum((X[1::2] - 1) ** 2) / 162 - 2 * np.log(162 * np.pi)
    )
    with pytest.raises(bellfit.InputError, match="`evaluate` matches"):
        likelihood.total(fit)
    with pytest.raises(bellfit.InputError, match="no group with the key 7"):
        likelihood.evaluate({"key": [7], "mean_x": [1], "sigma_x": [1]})


def test_an_unknown_option_names_its_way_out():
    with pytest.raises(TypeError, match=r"Likelihood\(...\).sweights\(\)"):
        bellfit.fit(X, sweights=True)
    with pytest.raises(TypeError, match="did you mean `window`"):
        bellfit.Likelihood(X, windows=(0, 1))

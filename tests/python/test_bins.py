"""Histograms."""

import math
from types import SimpleNamespace

import bellfit
import numpy as np
import pytest


def test_a_numpy_histogram_is_fitted_as_its_events_are_when_binned():
    x = np.random.default_rng(1).normal(0.2, 0.4, 2000)
    given = bellfit.fit(np.histogram(x, 8, (-4, 4)))
    binned = bellfit.fit(x, window=(-4, 4), binned=8)
    assert given["sigma_x"] == binned["sigma_x"]
    assert given["sigma_x"][0] == pytest.approx(0.4, abs=3 * given["sigma_x_err"][0])
    assert (given["events"][0], binned["events"][0]) == (8, 2000)


def test_the_axes_of_a_histogram_in_two_columns_keep_their_order():
    u, v = np.random.default_rng(2).normal([[1], [-2]], 1, (2, 3000))
    ranges = [(-4, 6), (-6, 2)]
    for histogram in np.histogram2d(u, v, (10, 8), ranges), np.histogramdd([u, v], (10, 8), ranges):
        fit = bellfit.fit(histogram, ["u", "v"], covariance="diag")
        assert [fit["mean_u"][0], fit["mean_v"][0]] == pytest.approx([1, -2], abs=0.08)


def test_a_histogram_with_axes_brings_its_variances():
    for edges in [0, 1, 2], lambda: [0, 1, 2]:  # as in hist, and as in uproot
        histogram = SimpleNamespace(
            axes=[SimpleNamespace(edges=edges)], values=lambda: [40, 10], variances=lambda: [90, 50]
        )
        fit = bellfit.fit(histogram, model="exp", extended=True)
        assert fit["yield_err"][0] == pytest.approx(math.sqrt(140), rel=1e-3)


def test_a_table_of_bins_needs_no_centres_and_nan_masks():
    table = {"a": [0, 1, 3], "b": [1, 3, 4], "n": [10, np.nan, 6]}
    fit = bellfit.fit(table, edges={"x": ("a", "b")}, counts="n", model="flat", extended=True)
    assert fit["yield"][0] == pytest.approx(32, rel=1e-3)


def test_simulated_histograms_have_a_row_for_each_bin():
    bins = bellfit.simulate(model="flat", window=(0, 2), binned=4, events=100, sets=2)
    assert bins["x_lo"].tolist() == [0, 0.5, 1, 1.5] * 2
    assert bins["count"].sum() == 200


def test_overflow_bins_are_left_out_and_a_profile_is_refused():
    fit = bellfit.fit(
        (np.array([9, 4, 4, 9]), np.array([-np.inf, 0, 1, 2, np.inf])), model="flat", extended=True
    )
    assert fit["yield"][0] == pytest.approx(8, rel=1e-3)
    with pytest.raises(bellfit.InputError, match="holds means"):
        bellfit.fit(SimpleNamespace(axes=[], values=list, variances=list, kind="MEAN"))


def test_a_template_is_a_path_a_histogram_or_a_table_with_keys(tmp_path):
    # A template that has all its mass in one of two bins, beside a flat one, takes that bin's excess.
    data = {"g": [1, 1, 2, 2], "lo": [0, 1, 0, 1], "hi": [1, 2, 1, 2], "n": [50, 20, 10, 35]}
    options = {"edges": {"x": ("lo", "hi")}, "counts": "n", "model": "mc+flat", "extended": True}
    (tmp_path / "mc.csv").write_text("lo,hi,count\n0,1,900\n")
    for template in tmp_path / "mc.csv", (np.array([900, 0]), np.array([0.0, 1, 2])):
        fit = bellfit.fit(data, where="g==1", template={"mc": template}, **options)
        assert fit["mc.yield"][0] == pytest.approx(30, rel=1e-3)
    keyed = {"g": np.array([2.0, 1.0]), "lo": [1, 0], "hi": [2, 1], "count": [900, 900]}
    fits = bellfit.fit(data, group_by="g", template={"mc": keyed}, **options)
    assert list(fits["mc.yield"]) == pytest.approx([30, 25], rel=1e-3)
    with pytest.raises(bellfit.InputError, match="lo, hi and count"):
        bellfit.fit(data, where="g==1", template={"mc": {"x": [1.0]}}, **options)

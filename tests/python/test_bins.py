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

"""Searches, sWeights, the bootstrap and toys from another model, against closed forms."""

import math

import bellfit
import numpy as np
import pandas
import pytest

PEAK = {"model": "sig:gauss+bkg:flat", "window": (-5, 5), "extended": True}


def spectrum(signal, background):
    random = np.random.default_rng(1)
    return np.append(random.normal(0, 0.5, signal), random.uniform(-5, 5, background))


def test_no_events_give_a_limit_of_three():
    nothing = {"lo": [0.0], "hi": [1.0], "n": [0.0]}
    options = {"model": "sig:flat+bkg:flat", "extended": True, "fix": {"bkg.yield": 2}}
    found = bellfit.search(nothing, edges={"x": ("lo", "hi")}, counts="n", signal="sig", toys=500, **options)
    assert found["limit"] == pytest.approx(-math.log(0.05), rel=1e-3)
    assert found["toys"].tolist() == [500]


def test_a_search_keeps_its_keys_and_has_the_significance_of_a_fit():
    frame = pandas.DataFrame({"x": spectrum(60, 400), "run": np.arange(460) % 2 + 2**60})
    options = {"group_by": "run", **PEAK}
    grid = {"sig.mean_x": (-1, 1, 3)}
    found = bellfit.search(frame, "x", signal="sig", grid=grid, fix={"sig.sigma_x": 0.5}, **options)
    assert found["run"].tolist() == [2**60] * 3 + [2**60 + 1] * 3
    fit = bellfit.fit(frame, "x", significance="sig", fix={"sig.sigma_x": 0.5, "sig.mean_x": 0}, **options)
    assert found["significance"][1::3] == pytest.approx(fit["significance"], abs=1e-4)
    with pytest.raises(bellfit.InputError, match="position"):
        bellfit.search(frame, "x", signal="sig", **options)


def test_sweights_are_in_the_order_of_the_rows():
    likelihood = bellfit.Likelihood(np.append(9.0, spectrum(100, 200)), **PEAK)
    weights = likelihood.sweights()
    assert np.isnan(weights["sw_sig"][0])
    assert np.nansum(weights["sw_sig"]) == pytest.approx(likelihood.fit()["sig.yield"][0])


def test_the_bootstrap_of_a_mean():
    values = spectrum(0, 400)
    fit = bellfit.fit(values, bootstrap=2000)
    assert fit["mean_x_boot_err"] == pytest.approx(values.std() / 20, rel=0.06)
    assert fit["boot_failed"].tolist() == [0]


def test_toys_from_another_model():
    summary = bellfit.toys(
        true_model="flat",
        model="exp",
        window=(0, 1),
        extended=True,
        true={"yield": 500},
        sets=200,
        summary=True,
    )
    assert summary["parameter"].tolist() == ["slope_x", "yield"]
    assert summary["mean"][0] == pytest.approx(0, abs=4 * math.sqrt(12 / 500 / 200))
    assert np.isnan(summary["true"]).tolist() == [True, False]

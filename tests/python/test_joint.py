"""Joint fits and optional columns from Python, against iminuit and closed forms."""

import math

import bellfit
import iminuit
import numpy as np
import pandas
import pytest

MODEL = {"model": "sig:gauss+bkg:flat", "window": (-5, 5), "extended": True, "share": "sig.*"}


def probes(passing, failing):
    random = np.random.default_rng(1)
    parts = [
        np.append(random.normal(0, 0.5, n), random.uniform(-5, 5, 60 if n else 0)) for n in (passing, failing)
    ]
    return pandas.DataFrame(
        {"x": np.concatenate(parts), "ok": np.repeat([True, False], list(map(len, parts)))}
    )


def test_an_efficiency_has_the_errors_and_the_interval_of_minos():
    frame = probes(300, 25)
    fit = bellfit.fit(frame, "x", split_by="ok", efficiency="sig", intervals=True, **MODEL)
    assert fit["ok"].tolist() == [True, False]

    def cost(mean, sigma, total, efficiency, passing, failing):
        result = total + passing + failing
        for key, signal, background in (True, efficiency, passing), (False, 1 - efficiency, failing):
            z = (frame.x[frame.ok == key].to_numpy() - mean) / sigma
            peak = np.exp(-(z**2) / 2) / (sigma * math.sqrt(2 * math.pi))
            result -= np.log(total * signal * peak + background / 10).sum()
        return result

    minuit = iminuit.Minuit(cost, 0, 0.5, 325, 0.9, 60, 60)
    minuit.errordef, minuit.tol = 0.5, 1e-4
    minuit.limits["efficiency"] = 0, 1
    minuit.migrad().hesse().minos("efficiency", "failing")
    assert fit["joint_log_likelihood"] == pytest.approx(-minuit.fval, abs=1e-5)
    for ours, row, theirs in ("sig.efficiency", 0, "efficiency"), ("bkg.yield", 1, "failing"):
        ends = [fit[f"{ours}_{end}"][row] - fit[ours][row] for end in ("lo", "hi")]
        assert ends == pytest.approx([minuit.merrors[theirs].lower, minuit.merrors[theirs].upper], rel=5e-3)
        assert fit[f"{ours}_err"][row] == pytest.approx(minuit.errors[theirs], rel=5e-3)


def test_the_sample_that_an_efficiency_adds_has_a_key_of_the_same_type():
    frame = probes(100, 0)
    for keys, expected in (frame.ok, [True, False]), (["pass"] * len(frame), ["pass", "fail"]):
        fit = bellfit.fit(
            frame.assign(ok=keys, run=7), "x", group_by="run", split_by="ok", efficiency="sig", **MODEL
        )
        assert fit["ok"].tolist() == expected
        assert fit["run"].tolist() == [7, 7]
        assert fit["sig.efficiency"].tolist() == [1, 1]


def test_a_likelihood_takes_the_parameters_of_all_samples():
    likelihood = bellfit.Likelihood(
        np.array([1.0, 3, 10, 14]), split_by=np.array([4, 4, 9, 9]), share=["sigma_x"]
    )
    assert likelihood.parameters == ("sigma_x", "mean_x[4]", "mean_x[9]")
    assert likelihood([2, 2, 12]) == pytest.approx(-4 * math.log(2 * math.sqrt(2 * math.pi)) - 10 / 8)
    assert likelihood.gradient([2, 1, 12]) == pytest.approx([-2 + 12 / 8, 0.5, 0])
    fit = likelihood.fit()
    assert fit["sample"].tolist() == [4, 9]
    assert likelihood(fit) == pytest.approx([-2 * math.log(2 * math.pi * 2.5) - 2])


def test_the_rows_of_a_set_must_agree_in_what_the_samples_share():
    likelihood = bellfit.Likelihood(
        np.array([1.0, 3, 10, 14]), split_by=np.array([4, 4, 9, 9]), share=["sigma_x"]
    )
    sets = {"sample": [9, 4, 4, 9], "mean_x": [12, 2, 2, 12]}
    assert likelihood({**sets, "sigma_x": [1, 1, 2, 2]}) == pytest.approx(
        [-2 * math.log(2 * math.pi * variance) - 5 / variance for variance in (1, 4)]
    )
    with pytest.raises(bellfit.InputError, match="share 'sigma_x'"):
        likelihood({**sets, "sigma_x": [1, 2, 1, 2]})


def test_a_boolean_key_may_be_spelt_as_python_does():
    fit = bellfit.fit(probes(100, 20), "x", split_by="ok", fix={"sig.yield[False]": 7}, **MODEL)
    assert fit["sig.yield"][1] == 7


def test_toys_take_their_samples_from_a_fit():
    options = {"split_by": "ok", "efficiency": "sig", **MODEL}
    fit = bellfit.fit(probes(300, 25), "x", **options)
    study = bellfit.toys("x", true_from=fit, true={"bkg.yield": 40}, sets=20, summary=True, **options)
    truth = dict(zip(study["parameter"], study["true"], strict=True))
    assert truth["sig.efficiency"] == pytest.approx(fit["sig.efficiency"][0])
    assert truth["bkg.yield[0]"] == 40
    events = bellfit.simulate(
        split_by="s", samples="ab", events=2, true={"mean_x": 0, "mean_x[b]": 50, "sigma_x": 1}
    )
    assert events["s"].tolist() == ["a", "a", "b", "b"]
    assert (events["x"] > 25).tolist() == [False, False, True, True]


def test_a_row_without_an_optional_column_counts_for_the_others():
    data = {"x": np.array([1.0, 2, 3, 6]), "y": np.array([2.0, np.nan, 4, np.nan])}
    fit = bellfit.fit(data, ["x", "y"], optional="y", covariance="diag")
    assert [fit["mean_x"][0], fit["mean_y"][0], fit["sigma_y"][0]] == pytest.approx([3, 3, 1], abs=1e-5)

import bellfit
import numpy as np
import pytest


def test_the_library_is_listed():
    shapes = bellfit.shapes()
    assert dict(zip(shapes["shape"], shapes["parameters"], strict=True))["voigt"] == "mean_x width_x sigma_x"


@pytest.mark.parametrize("shape", ["f(a=1)=x^a", ["f(a=1)=x^a"], {"f(a=1)": "x^a"}])
def test_a_formula_has_the_closed_maximum(shape):
    x = np.random.default_rng(1).power(3, 500)
    fit = bellfit.fit(x, window=(0, 1), model="f", shape=shape)
    rate = -1 / np.log(x).mean()
    assert fit["a"][0] == pytest.approx(rate - 1, abs=1e-3)
    assert fit["a_err"][0] == pytest.approx(rate / np.sqrt(500), rel=1e-3)


def test_a_shape_must_be_a_text():
    with pytest.raises(bellfit.InputError, match="as a text"):
        bellfit.fit(np.ones(3), model="f", shape=lambda x: x)


def test_covariates_and_errors_for_one_column_go_through_toys():
    pool = {"z": np.linspace(0, 2, 50), "e": np.full(50, 0.2)}
    model = {
        "model": "gauss(x)*decay(t)",
        "parameter": {"k": 1},
        "tie": {"mean_x": "k*z"},
        "errors": {"t": "e"},
    }
    events = bellfit.simulate(
        ["x", "t"], errors_from=pool, events=1000, true={"k": 3, "sigma_x": 0.5, "tau_t": 1}, **model
    )
    assert list(events) == ["set", "x", "t", "e", "z"]
    fit = bellfit.fit(events, ["x", "t"], **model)
    assert fit["k"][0] == pytest.approx(events["z"] @ events["x"] / (events["z"] @ events["z"]), abs=1e-4)
    toys = bellfit.toys(["x", "t"], errors_from=pool, events=200, true_from=fit, sets=200, **model)
    assert np.std(toys["tau_t_pull"]) == pytest.approx(1, abs=0.2)

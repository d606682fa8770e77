import math
import os
import signal
import threading

import bellfit
import numpy as np
import pytest

X = np.array([1.0, 2, 3, 6])


def normal_log_likelihood(x, mean, sigma):
    return np.sum(-(((x - mean) / sigma) ** 2) / 2 - math.log(sigma * math.sqrt(2 * math.pi)))


def test_sets_are_scored_in_any_layout_and_type():
    likelihood = bellfit.Likelihood(X.astype(np.int32))
    sets = np.array([[3, 2], [1, 4], [0, -1]])
    expected = [normal_log_likelihood(X, 3, 2), normal_log_likelihood(X, 1, 4), -np.inf]
    assert likelihood.parameters == ("mean_x", "sigma_x")
    for form in (
        sets,
        np.asfortranarray(sets, np.float32),
        sets.tolist(),
        {"sigma_x": [2, 4, -1], "mean_x": [3, 1, 0]},
    ):
        assert likelihood(form) == pytest.approx(expected)
    assert likelihood(sets[::-1]) == pytest.approx(expected[::-1])
    assert isinstance(likelihood([3, 2]), float)
    assert likelihood({"sigma_x": 2, "mean_x": 3}) == pytest.approx(expected[0])
    assert likelihood(np.empty((0, 2))).shape == (0,)


def test_derivatives_have_their_closed_forms():
    likelihood = bellfit.Likelihood(X)
    assert likelihood.gradient([[2, 1]]) == pytest.approx(np.array([[4, 18 - 4]]))
    assert likelihood.hessian([2, 1]) == pytest.approx(np.array([[-4, -8], [-8, 4 - 3 * 18]]))


def test_groups_add_an_axis_and_keep_their_keys():
    data = {"x": [10, 1, 2, 14, 3, 6, 5], "run": [7.5, 2, 2, 7.5, 2, 2, np.nan]}
    likelihood = bellfit.Likelihood(data, "x", group_by="run")
    by_group = [normal_log_likelihood(np.array([10, 14]), 3, 2), normal_log_likelihood(X, 3, 2)]
    assert likelihood([[3, 2]]) == pytest.approx(np.array([by_group]))
    assert likelihood.gradient([[3, 2]] * 3).shape == (3, 2, 2)
    fit = likelihood.fit()
    assert fit["run"].tolist() == [7.5, 2]
    assert fit["mean_x"] == pytest.approx([12, 3])
    assert bellfit.fit(data["x"], group_by=list("baabaaa"))["group"].tolist() == ["b", "a"]


def test_missing_masked_and_outside_rows_are_left_out_with_a_note(caplog):
    x = np.ma.array([1, 2, np.nan, 3, 4, 6, 1000], mask=[0, 0, 0, 0, 1, 0, 0])
    likelihood = bellfit.Likelihood(x, window=(None, 100))
    assert likelihood.fit()["mean_x"] == pytest.approx([3])
    assert "2 of 7 rows for a missing" in caplog.text
    assert "1 of 7 rows for a value outside" in caplog.text
    assert np.isnan(likelihood.members()["p_gauss"]).tolist() == [0, 0, 1, 0, 1, 0, 1]


def test_iminuit_finds_the_closed_form():
    import iminuit

    minuit = iminuit.Minuit(bellfit.Likelihood(X).cost, mean_x=2, sigma_x=1).migrad().hesse()
    assert minuit.ngrad > 0
    assert list(minuit.values) == pytest.approx([3, math.sqrt(3.5)], rel=1e-2)
    assert list(minuit.errors) == pytest.approx([math.sqrt(3.5 / 4), math.sqrt(3.5 / 8)], rel=2e-2)


@pytest.mark.parametrize(
    ("text", "job"),
    [
        ("gaus", lambda: bellfit.fit(X, model="gaus")),
        ("the data have: x", lambda: bellfit.fit({"x": X}, "y")),
        ("choose the observed columns", lambda: bellfit.fit({"x": X, "y": X})),
        ("does not hold numbers", lambda: bellfit.fit({"x": ["a"]})),
        ("rows of the first", lambda: bellfit.fit(X, weights=[1, 2])),
        ("row 1 of x is inf", lambda: bellfit.fit([0, np.inf])),
        ("an error column", lambda: bellfit.fit(X, errors=-X)),
        ("the window names 'y'", lambda: bellfit.fit(X, window={"y": (0, 1)})),
        ("give `fix` its value", lambda: bellfit.fit(X, fix={"mean_x": True})),
        ("`fix` takes a dict", lambda: bellfit.fit(X, fix=["mean_x"])),
        ("as `shape`", lambda: bellfit.fit(X, model=lambda x, a: x)),
        ("mean_x, sigma_x", lambda: bellfit.Likelihood(X)([1, 2, 3])),
    ],
)
def test_bad_input_is_a_value_error(text, job):
    with pytest.raises(ValueError, match=text):
        job()


def test_a_missing_gpu_and_an_unknown_option_are_errors():
    with pytest.raises(bellfit.DeviceError, match="cuda:99"):
        bellfit.Likelihood(X, device="cuda:99")
    with pytest.raises(TypeError, match="intervalls"):
        bellfit.fit(X, intervalls=True)


@pytest.mark.parametrize("job", ["one long fit", "many chunks"])
def test_another_thread_runs_meanwhile_and_its_ctrl_c_stops_the_call(job):
    x = np.random.default_rng(1).normal(size=20_000)
    likelihood = bellfit.Likelihood(x, model="8gauss", device="cpu")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits SIG_IGN.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):  # Either would take minutes.
        if job == "one long fit":
            likelihood.fit(starts=300)
        else:
            bellfit.toys(
                true={"mean_x": 0, "sigma_x": 1}, events=1000, sets=10**12, summary=True, device="cpu"
            )
    same = np.append(np.tile([0, 1, 1 / 8], 7), [0, 1])
    assert likelihood(same) == pytest.approx(normal_log_likelihood(x, 0, 1))

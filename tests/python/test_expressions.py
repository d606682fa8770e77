"""Formulas, cuts and earlier fits from Python, against closed forms and iminuit."""

import math

import bellfit
import numpy as np
import pytest

X = np.array([1.0, 2, 3, 6])


def test_definitions_cuts_and_bins_work_on_a_data_frame():
    import pandas

    large = 2**53 + 1
    frame = pandas.DataFrame(
        {
            "px": [3, 6, 0, 9, 3, 12.0, 15],
            "py": [4, 8, 1, 12, 4, 16.0, 20],
            "kind": ["mu", "mu", "e", "mu", None, "mu", "mu"],
            "id": pandas.array([large, large, large, large - 1, large, None, large - 1], dtype="Int64"),
        }
    )
    options = {"define": {"pt": "hypot(px,py)"}, "where": "kind==mu && pt>2"}
    fit = bellfit.fit(frame, "pt", group_by="id", **options)
    assert fit["id"].tolist() == [large, large - 1]
    assert fit["mean_pt"] == pytest.approx([7.5, 20])
    binned = bellfit.fit(frame, "pt", bin_by={"px": (0, 7, 20)}, **options)
    assert binned["px_hi"].tolist() == [7, 20]
    assert binned["events"].tolist() == [2, 3]


def test_a_group_without_events_is_kept_in_its_place():
    fit = bellfit.fit({"x": [np.nan, 1, 2, 4], "run": ["b", "a", "a", "a"]}, "x", group_by="run")
    assert fit["run"].tolist() == ["b", "a"]
    assert fit["status"].tolist() == ["too_few", "ok"]


def test_an_earlier_result_or_its_file_gives_each_group_a_value(tmp_path):
    control = bellfit.fit({"x": [*X, 10, 14], "run": [7, 7, 7, 7, 8, 8]}, "x", group_by="run")
    data = {"x": [0, 2, 5, 7.0], "run": [8, 8, 7, 7]}
    assert bellfit.fit(data, "x", group_by="run", fix={"s*": control})["sigma_x"] == pytest.approx(
        [2, math.sqrt(3.5)]
    )
    (tmp_path / "fit.csv").write_text("mean_x,mean_x_err\n3,1\n")
    fit = bellfit.fit([0, 2.0], fix={"sigma_x": 1}, constrain={"mean_x": tmp_path / "fit.csv"})
    assert fit["mean_x"] == pytest.approx([5 / 3])


def test_sidebands_give_the_events_between_them():
    fit = bellfit.fit(
        X,
        model="flat",
        extended=True,
        window=(0, 10),
        exclude=[(2.5, 5), (8, None)],
        derive={"under": "yield_in(flat,x,2.5,5)"},
    )
    assert fit["under"] == pytest.approx([3 * 2.5 / 5.5], rel=1e-5)
    drawn = bellfit.simulate(model="flat", window=(0, 10), exclude=(1, 9), events=100)["x"]
    assert np.all((drawn <= 1) | (drawn >= 9))


def test_ties_and_a_derived_interval_agree_with_minos():
    import iminuit

    random = np.random.default_rng(1)
    x = np.concatenate([random.normal(3, 0.3, 200), random.normal(4, 0.4, 40), random.uniform(0, 10, 300)])

    def cost(mean, sigma, first, ratio, flat, gap):
        def peak(centre, width):
            return np.exp(-0.5 * ((x - centre) / width) ** 2) / (width * math.sqrt(2 * math.pi))

        density = (
            first * (peak(mean, sigma) + ratio * peak(mean + gap, sigma * (mean + gap) / mean)) + flat / 10
        )
        return first * (1 + ratio) + flat - np.log(density).sum()

    minuit = iminuit.Minuit(cost, mean=3, sigma=0.3, first=200, ratio=0.2, flat=300, gap=1)
    minuit.errordef, minuit.tol = 0.5, 1e-3
    minuit.migrad().hesse().minos("ratio")
    fit = bellfit.fit(
        x,
        model="a:gauss+b:gauss+flat",
        extended=True,
        window=(0, 10),
        parameter={"gap": 1},
        tie={"b.mean_x": "a.mean_x+gap", "b.sigma_x": "a.sigma_x*b.mean_x/a.mean_x"},
        derive={"ratio": "b.yield/a.yield"},
        intervals=True,
    )
    value, error, ends = minuit.values["ratio"], minuit.errors["ratio"], minuit.merrors["ratio"]
    assert fit["log_likelihood"] == pytest.approx([-minuit.fval], abs=1e-4)
    assert fit["ratio_err"] == pytest.approx([error], rel=5e-3)
    found = [fit[name][0] for name in ("ratio", "ratio_lo", "ratio_hi")]
    assert found == pytest.approx([value, value + ends.lower, value + ends.upper], abs=0.01 * error)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Did you mean 'mean_x'", {"derive": {"r": "2*mean_y"}}),
        ("write &&", {"where": "x>1 and x<3"}),
        ("takes texts", {"where": X > 1}),
        ("dict of names", {"derive": ["r=mean_x"]}),
        ("names 'y'", {"exclude": {"y": (0, 1)}}),
        ("pair of numbers", {"limit": {"mean_x": 3}}),
        ("not a finite number", {"fix": {"mean_x": np.nan}}),
    ],
)
def test_bad_options_are_value_errors(text, options):
    with pytest.raises(ValueError, match=text):
        bellfit.fit(X, **options)

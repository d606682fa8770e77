"""What a result shows, draws and converts to."""

import pickle
import subprocess
import weakref
from math import erf

import bellfit
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

RANDOM = np.random.default_rng(2)
X = np.concatenate([RANDOM.normal(5, 0.5, 300), RANDOM.uniform(0, 10, 700)])
DATA = {"x": X, "key": RANDOM.choice(["<b>a</b>", "b"], len(X))}
PEAK = {"model": "sig:gauss+bkg:flat", "extended": True, "window": (0, 10)}
FLAGS = ["-c", "x", "--model", PEAK["model"], "--extended", "--window", "x=0:10"]


def test_a_result_is_still_a_dict_of_the_same_columns():
    fit = bellfit.fit(DATA, "x", group_by="key", **PEAK)
    assert isinstance(fit, dict)
    assert not any(name.startswith("cov_") for name in fit)
    assert pickle.loads(pickle.dumps(fit)).covariance().tolist() == fit.covariance().tolist()
    frame = fit.to_pandas()
    assert fit.to_polars()["key"].to_list() == fit.to_arrow()["key"].to_pylist() == frame["key"].tolist()
    assert (
        fit.to_polars()["sig.yield"].to_list()
        == fit.to_arrow()["sig.yield"].to_pylist()
        == frame["sig.yield"].tolist()
    )


def test_the_covariance_inverts_the_hessian():
    likelihood = bellfit.Likelihood(X, **PEAK)
    fit = likelihood.fit()
    assert fit.parameters == likelihood.parameters
    assert fit.covariance() == pytest.approx(np.linalg.inv(-likelihood.hessian(fit)), rel=1e-3)


def test_curves_are_the_histogram_and_the_models_integrals():
    fit = bellfit.fit(X, **PEAK)
    curves = fit.curves(bins=20)
    counts, edges = np.histogram(X, 20, (0, 10))
    below = [erf((edge - fit["sig.mean_x"][0]) / fit["sig.sigma_x"][0] / 2**0.5) / 2 for edge in edges]
    assert curves["count"].tolist() == counts.tolist()
    assert curves["sig"] == pytest.approx(fit["sig.yield"] * np.diff(below), abs=1e-6)
    assert curves["model"] == pytest.approx(curves["sig"] + fit["bkg.yield"] / 20)


def test_files_are_those_of_the_command_line(tmp_path):
    pd.DataFrame(DATA).to_csv(tmp_path / "d.csv", index=False)

    def same(arguments, svg):
        subprocess.run(
            ["bellfit", *arguments, *FLAGS, "-qo", "cli.csv", "--plot", "p.svg", "--title", "T"],
            cwd=tmp_path,
            check=True,
        )
        assert svg == (tmp_path / "p.svg").read_text()

    fit = bellfit.fit(DATA, "x", group_by="key", gof=True, derive={"twice": "2*sig.yield"}, **PEAK)
    same(
        [
            "fit",
            "d.csv",
            "--group-by",
            "key",
            "--gof",
            "--derive",
            "twice=2*sig.yield",
            "--log-y",
            "--report",
            "cli.html",
        ],
        fit.svg(title="T", log_y=True),
    )
    fit.write(tmp_path / "own.csv")
    fit.report(tmp_path / "own.html", title="T", log_y=True)
    for ending in ("csv", "html"):
        assert (tmp_path / f"own.{ending}").read_text() == (tmp_path / f"cli.{ending}").read_text()
    grid = {"sig.mean_x": (4, 6, 9)}
    same(["scan", "d.csv", "--grid", "sig.mean_x=4:6:9"], bellfit.scan(X, grid=grid, **PEAK).svg(title="T"))
    limits = bellfit.search(X, signal="sig", grid=grid, fix={"sig.sigma_x": 0.5}, **PEAK)
    same(
        ["search", "d.csv", "--grid", "sig.mean_x=4:6:9", "--signal", "sig", "--fix", "sig.sigma_x=0.5"],
        limits.svg(title="T"),
    )
    fit = bellfit.fit(X, **PEAK)
    fit.write(tmp_path / "fit.csv")
    same(
        ["toys", "--true-from", "fit.csv", "--sets", "30"],
        bellfit.toys(true_from=tmp_path / "fit.csv", sets=30, **PEAK).svg(title="T"),
    )


def test_a_notebook_gets_the_verdict_rounded_values_and_the_plot():
    page = bellfit.fit(np.array([-1.0, 1] * 50) + 3.14159)._repr_html_()
    assert all(part in page for part in ("The fit found a maximum.", "3.14 ± 0.10", "<img"))
    assert "<b>a" not in bellfit.fit(DATA, "x", group_by="key")._repr_html_()
    assert "do not use these values" in bellfit.fit(np.ones(5))._repr_html_()


def test_each_kind_draws_into_an_axis():
    fit = bellfit.fit(X, **PEAK)
    ax = fit.plot(Figure().subplots(), bins=10, log_y=True, x_label="mass")
    assert (ax.get_xlabel(), ax.get_yscale()) == ("mass", "log")
    assert ax.lines[0].get_ydata().tolist() == np.histogram(X, 10, (0, 10))[0].tolist()
    grid = {"sig.mean_x": (4, 6, 5)}
    limits = bellfit.search(X, signal="sig", grid=grid, fix={"sig.sigma_x": 0.5}, **PEAK)
    assert limits.plot(Figure().subplots()).lines[-1].get_ydata().tolist() == limits["limit"].tolist()
    assert bellfit.scan(X, grid=grid, **PEAK).plot(Figure().subplots()).lines[0].get_ydata().argmin() == 2
    assert (
        bellfit.scan(X, grid={**grid, "sig.yield": (200, 400, 7)}, **PEAK)
        .plot(Figure().subplots())
        .get_ylabel()
        == "sig.yield"
    )
    assert len(bellfit.toys(true_from=fit, sets=20, **PEAK).plot(Figure().subplots()).patches) == 4


def test_a_picture_refuses_data_that_have_changed():
    data = X.copy()
    fit = bellfit.fit(data)
    data *= 2
    with pytest.raises(bellfit.InputError, match="changed since"):
        fit.curves()
    assert "<img" not in fit._repr_html_()


def test_results_do_not_keep_many_tables_alive():
    kept, alive = [], []
    for _ in range(5):
        data = np.broadcast_to(
            np.arange(4.0)[:, None], (4, 1 << 22)
        )  # It counts as large, but takes no memory.
        alive.append(weakref.ref(data))
        kept.append(bellfit.fit({"x": np.arange(4.0), "unused": data}, "x"))
    del data
    assert [own() is not None for own in alive] == [False] * 4 + [True]
    with pytest.raises(bellfit.InputError, match="keep them in a variable"):
        kept[0].svg()


def test_events_on_edges_are_in_the_bin_above_unless_that_is_excluded():
    x = np.array([3.4, 3.45, 3.5, 3.55, 3.7, 3.8, 3.8, 4])
    options = {"window": (3.4, 4), "model": "exp"}
    assert bellfit.fit(x, **options).curves(bins=12)["count"].tolist() == [1, 1, 1, 1, 0, 0, 1, 0, 2, 0, 0, 1]
    assert bellfit.fit(x, exclude=(3.5, 3.55), **options).curves(bins=12)["count"].tolist()[:4] == [
        1,
        2,
        0,
        1,
    ]


def test_a_range_of_counts_draws_the_count_that_it_chose():
    fit = bellfit.fit(np.concatenate([RANDOM.normal(mean, 1, 300) for mean in (0, 9)]), model="1..3gauss")
    assert fit["components"] == [2]
    assert "gauss2" in fit.svg()
    assert "gauss3" not in fit.svg()

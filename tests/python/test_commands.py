"""The same names and numbers as the program, which must be on the PATH."""

import io
import shlex
import subprocess
from pathlib import Path

import bellfit
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*float_precision")  # Before pandas 3.1 it is needed.
DATA = Path(__file__).parents[2] / "data"
PEAK = {"model": "sig:gauss+bkg:exp", "window": {"mass": (3.5, 3.9)}, "extended": True}
PEAK_TEXT = "-c mass --model sig:gauss+bkg:exp --window mass=3.5:3.9 --extended"


def read(source):
    return pd.read_csv(source, float_precision="round_trip")


def check(columns, arguments):
    output = subprocess.run(
        ["bellfit", *shlex.split(arguments)], cwd=DATA, capture_output=True, check=True
    ).stdout
    pd.testing.assert_frame_equal(
        pd.DataFrame(columns), read(io.BytesIO(output)), check_dtype=False, check_exact=True
    )


def test_fit():
    fit = bellfit.fit(
        read(DATA / "peak.csv"),
        **PEAK,
        intervals=True,
        significance="sig",
        gof=True,
        limit={"sig.sigma_mass": (0.001, None)},
        constrain={"bkg.slope_mass": (-1, 2)},
    )
    check(
        fit,
        f"fit peak.csv {PEAK_TEXT} --intervals --significance sig --gof --limit sig.sigma_mass=0.001: "
        "--constrain bkg.slope_mass=-1:2",
    )


def test_groups():
    fit = bellfit.fit(
        read(DATA / "spots.csv"), {"x": "x [nm]", "y": "y [nm]"}, group_by="spot", covariance="spherical"
    )
    check(fit, "fit spots.csv -c 'x=x [nm],y=y [nm]' --group-by spot --covariance spherical")


def test_errors_and_members(tmp_path):
    likelihood = bellfit.Likelihood(
        read(DATA / "cluster.csv"),
        ["pmra", "pmdec"],
        model="2gauss",
        errors=["pmra_error", "pmdec_error"],
        correlations="pmra_pmdec_corr",
    )
    options = "-c pmra,pmdec --errors pmra_error,pmdec_error --correlations pmra_pmdec_corr --model 2gauss"
    check(likelihood.fit(), f"fit cluster.csv {options} --members {tmp_path}/members.csv")
    assert likelihood.members()["p_gauss1"].tolist() == read(tmp_path / "members.csv")["p_gauss1"].tolist()


def test_scan():
    best = bellfit.scan(read(DATA / "peak.csv"), grid={"sig.yield": (0, 300, 7)}, profile=True, top=3, **PEAK)
    check(best, f"scan peak.csv {PEAK_TEXT} --grid sig.yield=0:300:7 --profile --top 3")


@pytest.mark.parametrize("command", ["simulate", "toys", "toys --summary"])
def test_simulation(command, tmp_path):
    fit = bellfit.fit(read(DATA / "peak.csv"), **PEAK)
    pd.DataFrame(fit).to_csv(tmp_path / "fit.csv", index=False)
    options = {"summary": True} if "summary" in command else {}
    job = getattr(bellfit, command.split()[0])
    columns = job("mass", true_from=fit, true={"sig.yield": 90}, sets=5, seed=3, **PEAK, **options)
    check(
        columns, f"{command} {PEAK_TEXT} --true-from {tmp_path}/fit.csv --true sig.yield=90 --sets 5 --seed 3"
    )


def test_errors_from_a_table():
    drawn = bellfit.simulate(
        true={"mean_x": 0, "sigma_x": 1},
        events=9,
        errors_from=read(DATA / "cluster.csv"),
        errors=["pmra_error"],
    )
    check(
        drawn,
        "simulate -c x --true mean_x=0 --true sigma_x=1 --events 9 "
        "--errors-from cluster.csv --errors pmra_error",
    )

"""What Python is told about a fit that is not to be trusted."""

import re

import bellfit
import numpy as np
import pytest


def test_a_fit_says_why_it_is_not_ok():
    fit = bellfit.fit({"x": [5, 5, 5, 1, 2, 4.0], "run": [1, 1, 1, 2, 2, 2]}, "x", group_by="run")
    assert fit["reason"].tolist() == ["sigma_x collapsed", None]


def test_an_excess_that_is_left_is_logged(caplog):
    x = np.concatenate([np.linspace(0, 100, 1000), np.linspace(69.5, 70.5, 100)])
    bellfit.fit(x, model="exp", window=(0, 100))
    assert float(re.search(r"excess .* near x = ([\d.]+)", caplog.text)[1]) == pytest.approx(70, abs=0.2)

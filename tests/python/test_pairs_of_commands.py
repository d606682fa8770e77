"""The features of eval, scan, simulate, toys and search in pairs, as test_pairs.py has those of a fit."""

from itertools import product
from math import sqrt
from statistics import NormalDist

import bellfit
import numpy as np
import pandas as pd
import pytest
from test_pairs import (
    CONSTRAINT,
    EDGES,
    EVENTS,
    FEATURES,
    GAP,
    HI,
    LO,
    REFUSED,
    Plain,
    by_sample,
    check_fit,
    data_of,
    one_group,
    options_of,
    pairs_of,
    signal_of,
)

pytestmark = pytest.mark.filterwarnings("ignore:invalid value")  # Minuit tries points that are no model.

READING = ["where", "define", "bin_by", "parquet"]  # The same for every command, so eval stands for them.
ROWS = ["weights", "counts", "group_by"]
MODEL = ["exclude", "errors", "binned", "split_by", "extended", "shape", "conv", "template"]
MODEL += ["fix", "tie", "covariate", "limit", "constrain"]
RESULTS = ["derive", "intervals", "significance", "covariances", "gof"]
# A feature without options here gets them in its command's test.
KNOWN = FEATURES | {
    "single": {"precision": "single"},
    "map": {},
    "plane": {},
    "profile": {"profile": True},
    "top": {"top": 2},
    "true_from": {},
    "true_model": {},
    "summary": {},
    "strength": {"parameter": {"mu": 1}, "tie": {"sig.yield": "25*mu"}},
    "positive": {"limit": {"sig.yield": (0, None)}},
    "level": {"level": 0.9},
    "toys": {"toys": 200},
}
DRAWING_REFUSED = REFUSED | dict.fromkeys(["errors+binned", "binned+covariate"], "leave out --errors-from or")
SEARCH_REFUSED = (
    {"+".join(pair): "Use --counts if" for pair in pairs_of(KNOWN) if "weights" in pair}
    | dict.fromkeys(["counts+errors", "counts+covariate"], "a row for each event; leave out --counts")
    | REFUSED
)
# By the last part of a parameter's name.
TYPICAL = {"mean_x": 0.5, "sigma_x": 0.6, "k": 0.75, "fraction": 0.6, "yield": 300.0, "slope_x": -0.12}
PHI, PHI_INVERSE = NormalDist().cdf, NormalDist().inv_cdf


def in_pairs(*features, without=lambda pair: False):
    pairs = pairs_of(sorted(features, key=list(KNOWN).index))
    return pytest.mark.parametrize("features", [pair for pair in pairs if not without(pair)], ids="+".join)


def result_of(command, features, *arguments, refused=REFUSED, **options):
    """None after the refusal that is expected."""
    if (way_out := refused.get("+".join(features))) is None:
        return command(*arguments, threads=1, **options).to_pandas()
    with pytest.raises(bellfit.InputError, match=way_out):
        command(*arguments, **options)
    return None


def typical(plain):
    """Values that differ between the samples."""
    return np.array([TYPICAL[name.split(".")[-1]] * (1 + sample / 5) for name, sample in plain.free])


def names_of(plain):
    return [
        f"{name}[{plain.samples[of]['s'][0]}]" if plain.has("split_by") and name not in plain.shared else name
        for name, of in plain.free
    ]


def maximum(plain, start, held=()):
    minuit = plain.minuit(start, 0.05 * abs(typical(plain)))
    minuit.strategy = 0
    for place, value in dict(held).items():
        minuit.fixto(place, value)
    return minuit.migrad()


def slopes(plain, values):
    """Of log L."""
    steps = np.diag(1e-5 * abs(typical(plain)))
    return np.array(
        [(plain.cost(values - step) - plain.cost(values + step)) / (2 * step.sum()) for step in steps]
    )


def total_of(rows):
    return rows.get("joint_log_likelihood", rows["log_likelihood"]).iloc[0]


def close_to(log_likelihood, features):
    return pytest.approx(log_likelihood, rel=1e-6 if {"single", "conv"} & {*features} else 1e-9)


@in_pairs(*READING, *ROWS, *MODEL, "single", "map")
def test_eval(features, tmp_path):
    plain = Plain(features, EVENTS)
    sets = pd.DataFrame(np.outer([1, 0.8], typical(plain)), columns=names_of(plain))
    options = options_of(features, KNOWN) | {"params": sets}
    if "map" in features:  # The column of the parameter's own name must lose.
        options |= {"params": sets.assign(A=sets[plain.mean], **{plain.mean: 9}), "map": {plain.mean: "A"}}
    data = data_of(features, tmp_path)
    for gradient in (False, True):
        if (rows := result_of(bellfit.evaluate, features, data, "x", gradient=gradient, **options)) is None:
            return
        rows, events = one_group(features, rows)
        plain = Plain(features, events)
        values = sets[names_of(plain)].to_numpy()
        assert list(rows["log_likelihood"]) == close_to([-plain.cost(own) for own in values], features)
        assert set(rows.filter(regex="^d_")) == {f"d_{name}" for name in sets if gradient}
    found = rows[[f"d_{name}" for name in names_of(plain)]].to_numpy()
    assert found == pytest.approx(np.array([slopes(plain, own) for own in values]), rel=1e-5, abs=1e-5)


@in_pairs(*ROWS, *MODEL, "single", "plane", "profile", "top")
def test_scan(features):
    amount = "sig.yield" if "extended" in features else "sig.fraction"
    grid = {amount: (160, 400, 3) if "extended" in features else (0.25, 0.45, 3)}
    if "plane" in features:
        grid[f"{signal_of(features)}.mean_x"] = (-0.4, -0.2, 2)
    options = options_of(features, KNOWN)
    rows = result_of(bellfit.scan, features, EVENTS, "x", grid=grid, **options)
    if rows is None:
        return
    rows, events = one_group(features, rows)
    plain = Plain(features, events, shared=[amount])
    best = maximum(plain, [-0.2, *typical(plain)[1:]])
    expected = []
    for point in product(*(np.linspace(*axis) for axis in grid.values())):
        at = dict(zip(grid, point, strict=True))
        held = {place: at[name] for place, (name, _) in enumerate(plain.free) if name in at}
        values = np.array([held.get(place, value) for place, value in enumerate(best.values)])
        expected.append(np.array(maximum(plain, values, held).values) if "profile" in features else values)
    expected = sorted(expected, key=plain.cost)[:2] if "top" in features else expected

    samples = len(plain.samples)
    assert len(rows) == len(expected) * samples
    for point, values in enumerate(expected):
        own = by_sample(features, rows.iloc[point * samples :][:samples], events)
        assert (plain.values_in(own) - values) / best.errors == pytest.approx(0, abs=0.02)
        assert total_of(own) == close_to(-plain.cost(plain.values_in(own)), features)


def drawing_of(features, events):
    """The options of a simulation with about so many events in a sample, and its true values."""
    plain = Plain(features, EVENTS.sort_values("s"))
    names, options = names_of(plain), options_of(features, KNOWN)
    truth = typical(plain) * [events / 600 if name.endswith("yield") else 1 for name, _ in plain.free]
    options["true"] = dict(zip(names, truth, strict=True))
    if "true_model" in features:
        options["true_model"] = options["model"].split("+")[0] + "+bkg:flat"
        options["true"] = {name: value for name, value in options["true"].items() if "slope" not in name}
    if "true_from" in features:
        true = options.pop("true")
        keys = ["a", "b"][: len(plain.samples)]
        bare = {name.split("[")[0] for name in true}
        options["true_from"] = {
            name: [true.get(f"{name}[{key}]", true.get(name)) for key in keys] for name in bare
        }
        options["true_from"] |= {"s": keys} if "split_by" in features else {}
    if "extended" not in features:
        options["events"] = events
    if {"errors", "covariate"} & {*features}:
        options["errors_from"] = EVENTS[["e", "z"]]
    return options | {"seed": 5, "sets": 2}, truth


def events_of(drawn):
    return drawn.loc[drawn.index.repeat(drawn["count"])] if "count" in drawn else drawn


@in_pairs(*MODEL, "true_from")
def test_simulate(features):
    options, truth = drawing_of(features, 6000)
    if (drawn := result_of(bellfit.simulate, features, "x", refused=DRAWING_REFUSED, **options)) is None:
        return
    drawn = events_of(drawn)
    assert list(drawn["set"].unique()) == [0, 1]
    assert drawn["x"].between(LO, HI).all()
    assert drawn["x"].between(*GAP).any() == ("exclude" not in features)
    plain = Plain(features, drawn)
    for sample, own in enumerate(plain.samples):
        below, expected = plain.densities(truth, sample, cumulative=True)
        sizes = np.bincount(own["set"])
        if expected:
            assert sizes == pytest.approx(expected, abs=5 * sqrt(expected))
            assert sizes[0] != sizes[1]
        else:
            assert list(sizes) == [6000, 6000]
        # Each event's place in its own distribution is uniform, whatever its error and covariate.
        uniform = below / (expected or 1)
        if "binned" in features:
            assert set(own["x"]) <= set((EDGES[1:] + EDGES[:-1]) / 2)
            share = plain.densities(truth, sample)[0]
            own["x"] = own["x_lo"]
            below = plain.densities(truth, sample, cumulative=True)[0]
            uniform = (below + share * np.random.default_rng(1).uniform(size=len(share))) / (expected or 1)
        waves = sqrt(2) * np.cos(np.pi * np.outer(np.arange(1, 13), uniform))
        factors = [np.ones(len(uniform))]
        for column in ["e"] * plain.has("errors") + ["z"] * plain.has("covariate"):
            assert np.isin(own[column], EVENTS[column]).all()
            factors.append((own[column] - EVENTS[column].mean()) / EVENTS[column].std())
            assert abs(factors[-1].mean()) < 5 / sqrt(len(uniform))
        assert abs(waves @ np.transpose(factors)).max() < 5 * sqrt(len(uniform))


@in_pairs(*MODEL, *RESULTS, "true_from", "true_model", "summary")
def test_toys(features):
    options, truth = drawing_of(features, 500)
    if (fits := result_of(bellfit.toys, features, "x", refused=DRAWING_REFUSED, **options)) is None:
        return
    drawing = {name: value for name, value in options.items() if name not in RESULTS}
    drawing["model"] = drawing.pop("true_model", drawing["model"])
    events = events_of(bellfit.simulate("x", **drawing).to_pandas()).query("set==1")
    plain, rows = Plain(features, events), fits[fits["set"] == 1]
    values = plain.values_in(rows)
    if "constrain" in features:  # The penalty in log L shows where the toy's centre was drawn.
        plain.centre = values[0]
        side = 1 if "limit" in features else -np.sign(slopes(plain, values)[0])
        plain.centre += side * CONSTRAINT[1] * sqrt(2 * (-total_of(rows) - plain.cost(values)))
        assert 1e-3 < abs(plain.centre - truth[0]) / CONSTRAINT[1] < 4
    assert total_of(rows) == close_to(-plain.cost(values), features)
    check_fit(plain, rows)

    truth[["true_model" in features and "slope" in name for name, _ in plain.free]] = np.nan
    pulls = (values - truth) / plain.values_in(rows, "_err") * (np.nan if "limit" in features else 1)
    assert plain.values_in(rows, "_pull") == pytest.approx(pulls, nan_ok=True)
    if "derive" in features:
        assert rows["twice_pull"].iloc[0] == pytest.approx(pulls[0], nan_ok=True)
    if "summary" in features:
        summary = bellfit.toys("x", summary=True, **options).to_pandas().set_index("parameter")
        for name, (column, sample), true in zip(names_of(plain), plain.free, truth, strict=True):
            own = fits[sample :: len(plain.samples)]
            value, error, pull = (own[column + end] for end in ("", "_err", "_pull"))
            covers = own.get(f"{column}_lo", value - error).le(true) & own.get(
                f"{column}_hi", value + error
            ).ge(true)
            expected = [true, value.mean(), pull.mean(), pull.std(), covers.mean() + 0 * true]
            found = summary.loc[name, ["true", "mean", "pull_mean", "pull_width", "coverage"]]
            assert list(found) == pytest.approx(expected, nan_ok=True)
            assert summary.loc[name, "at_limit" if "limit" in features else "ok"] == 2


def asimov_of(plain, values):
    """The likelihood of what those values expect: a lattice, for each of a few errors and covariates."""
    edges = EDGES if plain.has("binned") else np.linspace(LO, HI, 101)
    x = (edges[1:] + edges[:-1]) / 2
    x = x[(x < GAP[0]) | (x > GAP[1])] if plain.has("exclude") else x
    points = []
    for sample, own in enumerate(plain.samples):
        e, z = (
            [part.mean() for part in np.array_split(np.sort(own[column]), 3 if plain.has(feature) else 1)]
            for column, feature in (("e", "errors"), ("z", "covariate"))
        )
        points += product([sample], x, e, z, [(1 if plain.has("binned") else 0.1) / len(e) / len(z)])
    asimov = Plain(
        (*filter(plain.has, KNOWN), "counts"), pd.DataFrame(points, columns=[*"sxezn"]), plain.shared
    )
    for sample, own in enumerate(asimov.samples):
        own["n"] = own["n"] * asimov.densities(values, sample)[0]
    return asimov


def is_slow(pair):
    """Errors and covariates take an Asimov set of 131,072 events, and `conv` a table for each toy's fits."""
    if {"errors", "covariate"} & {*pair} and "+".join(pair) not in SEARCH_REFUSED:
        return "+".join(pair) not in ("errors+covariate", "errors+toys", "split_by+covariate")
    return pair == ("conv", "toys")


SEARCHED = [feature for feature in (*ROWS, *MODEL) if feature not in ("extended", "limit")]


@in_pairs(*SEARCHED, "strength", "positive", "level", "toys", without=is_slow)
def test_search(features):
    weak, extended = EVENTS[340:], (*features, "extended")
    plain, options = Plain(extended, weak), options_of(extended, KNOWN)
    places = [-1, 0.5]  # A deficit and an excess, or one of them where a point is slow.
    if {"errors", "covariate", "conv"} & {*features}:
        places = [-1] if "positive" in features else [0.5]
    grid = {plain.mean: (places[0], places[-1], len(places))} if "constrain" not in features else {}
    grid |= {plain.width: (0.7, 0.7, 1)} if "fix" not in features else {}
    signal, column, unit = ("mu", "mu", 25) if "strength" in features else ("sig", "sig.yield", 1)
    if "split_by" in features and "strength" not in features:
        options["share"] += ["sig.yield"]
    rows = result_of(
        bellfit.search, features, weak, "x", refused=SEARCH_REFUSED, signal=signal, grid=grid, **options
    )
    if rows is None:
        return
    rows, events = one_group(features, rows, weak)
    plain = Plain(extended, events, shared=["sig.yield", *grid])
    points = list(product(*(np.linspace(*axis) for axis in grid.values())))
    assert rows[list(grid)].to_numpy().tolist() == list(map(list, points))
    for (_, row), point in zip(rows.iterrows(), points, strict=True):
        at = dict(zip(grid, point, strict=True))
        held = {place: at[name] for place, (name, _) in enumerate(plain.free) if name in at}
        check_point(plain, held, row, column, unit)
    if "toys" in features:
        assert list(rows["toys"]) == [200] * len(rows)
        assert rows["p_global"].between(rows["p_local"], len(rows) * rows["p_local"] + 0.1).all()


def check_point(plain, held, row, column, unit):
    """By the formulae of Cowan, Cranmer, Gross and Vitells (2011), which toys must come near."""
    has, alpha = plain.has, 0.1 if plain.has("level") else 0.05
    null = maximum(plain, typical(plain), held | {1: 0})
    start = np.array(null.values)
    best = maximum(plain, start, held)
    unbounded = significance = np.sign(best.values[1]) * sqrt(2 * max(null.fval - best.fval, 0))
    if has("positive") and unbounded < 0:
        significance = 0
        assert (row["status"], row[column]) == ("at_limit", pytest.approx(0, abs=1e-5))
    else:
        error = best.hesse().errors[1]
        assert row["status"] == "ok"
        assert [row[column] * unit, row[f"{column}_err"] * unit] == pytest.approx(
            [best.values[1], error], abs=0.02 * error
        )
    assert row["significance"] == pytest.approx(significance, abs=0.01)
    chance = PHI(-unbounded if has("toys") else -row["significance"])  # Toys rank deficits despite a bound.
    scatter = 5 * sqrt((chance * (1 - chance) + 0.005) / 200) if has("toys") else 0
    assert row["p_local"] == pytest.approx(chance, rel=1e-6, abs=scatter)

    asimov = asimov_of(plain, start)
    margin = 0.3 if has("toys") else 0.005

    def q(likelihood, least, strength):
        return 2 * (maximum(likelihood, start, held | {1: strength * unit}).fval - least)

    def cls(strength):
        seen = q(plain, best.fval if significance > 0 else null.fval, strength)
        root = sqrt(q(asimov, asimov.cost(start), strength))
        depth = sqrt(seen) if seen < root**2 else (seen + root**2) / (2 * root)
        return PHI(-depth) / PHI(root - depth)

    assert cls(row["limit"] * (1 - margin)) > alpha > cls(row["limit"] * (1 + margin))
    for band, sigmas in (("expected_m2", -2), ("expected_p1", 1)) if significance > 0 else (("expected", 0),):
        root = sqrt(q(asimov, asimov.cost(start), row[band]))
        assert root == pytest.approx(PHI_INVERSE(1 - alpha * PHI(sigmas)) + sigmas, rel=margin)

"""The features of a fit in pairs. Each is refused with the way out, or agrees with a plain likelihood."""

from itertools import combinations
from math import erf, pi, sqrt

import bellfit
import iminuit
import numpy as np
import pandas as pd
import pytest

LO, HI, GAP = -4.0, 6.0, (2.5, 3.5)
EDGES = np.linspace(LO, HI, 21)
TEMPLATE = {"lo": [LO, 1.0], "hi": [1.0, HI], "count": [3e5, 2e5]}
RESOLUTION = 0.3
CONSTRAINT = (0.1, 0.05)
LIMIT = (-1.0, -0.15)  # It binds.

# Each feature's options. `options_of` turns MEAN and SIGMA into the signal's names, and writes the model.
FEATURES = {
    "where": {"where": "z<0.8"},
    "define": {"define": {"x": "2*half"}},
    "exclude": {"exclude": GAP},
    "weights": {"weights": "w"},
    "counts": {"counts": "n"},
    "errors": {"errors": "e"},
    "binned": {"binned": len(EDGES) - 1},
    "group_by": {"group_by": "g"},
    "bin_by": {"bin_by": {"z": [0, 0.5, 1]}},
    "split_by": {"split_by": "s", "share": ["MEAN"]},
    "parquet": {},
    "extended": {"extended": True},
    "shape": {"shape": "bell(mean_x=0,sigma_x=0.7)=exp(-0.5*((x-mean_x)/sigma_x)^2)"},
    "conv": {"fix": {"sig.res.mean_x": 0, "sig.res.sigma_x": RESOLUTION}},
    "template": {"template": {"mc": TEMPLATE}},
    "fix": {"fix": {"SIGMA": 0.65}},
    "tie": {"parameter": {"k": 0.8}, "tie": {"SIGMA": "k^2"}},
    "covariate": {"parameter": {"k": 0.6}, "tie": {"SIGMA": "k*(0.8+0.4*z)"}},
    "limit": {"limit": {"MEAN": LIMIT}},
    "constrain": {"constrain": {"MEAN": CONSTRAINT}},
    "derive": {"derive": {"twice": "2*MEAN"}},
    "intervals": {"intervals": True},
    "significance": {"significance": "sig"},
    "covariances": {"covariances": True},
    "gof": {"gof": True},
    "bootstrap": {"bootstrap": 60},
}
ALTERNATIVES = [{"tie", "covariate"}, {"shape", "conv"}]  # which give one option two values
REFUSED = {
    "weights+counts": "one column of counts or of weights",
    "weights+intervals": "Use the _err columns",
    "errors+binned": "fit the events",
    "errors+shape": "Use gauss there",
    "errors+conv": "Use gauss there",
    "errors+template": "Use gauss there",
    "binned+covariate": "Fit the events",
    "conv+covariate": "Fit classes of that",
    "fix+tie": "name what that uses instead",
    "fix+covariate": "name what that uses instead",
}


def make_events():
    random = np.random.default_rng(20)
    x = np.concatenate([random.normal(0, 0.7, 400), LO - 8 * np.log(random.uniform(np.exp(-1.25), 1, 600))])
    return pd.DataFrame(
        {
            "x": x,
            "half": x / 2,
            "z": random.uniform(size=len(x)),
            "e": random.uniform(0.1, 0.4, len(x)),
            "w": random.uniform(0.5, 1.5, len(x)),
            "n": random.integers(1, 3, len(x)),
            "g": random.integers(0, 2, len(x)),
            "s": random.choice(["a", "b"], len(x)),
        }
    )


EVENTS = make_events()


def erfs(z):
    return np.fromiter(map(erf, z.tolist()), float) if isinstance(z, np.ndarray) else erf(z)


def signal_of(features):
    return "sig.core" if "conv" in features else "sig"


def options_of(features, known=FEATURES):
    def named(value):
        if isinstance(value, dict) and value is not TEMPLATE:
            return {named(name): named(own) for name, own in value.items()}
        if isinstance(value, str):
            return value.replace("MEAN", f"{signal_of(features)}.mean_x").replace(
                "SIGMA", f"{signal_of(features)}.sigma_x"
            )
        return list(map(named, value)) if isinstance(value, list) else value

    signal = (
        "bell" if "shape" in features else "conv(core:gauss,res:gauss)" if "conv" in features else "gauss"
    )
    options = {"window": (LO, HI), "model": f"sig:{signal}+bkg:{'mc' if 'template' in features else 'exp'}"}
    for feature in features:
        for name, value in named(known[feature]).items():
            options[name] = {**options.get(name, {}), **value} if isinstance(value, dict) else value
    return options


class Plain:
    """The likelihood of one group, written out. Its parameters are (column of the result, sample)."""

    def __init__(self, features, events, shared=()):
        self.has = features.__contains__
        samples = [own for _, own in events.groupby("s", sort=False)] if self.has("split_by") else [events]
        self.samples = [{name: own[name].to_numpy() for name in own} for own in samples]
        self.centre = CONSTRAINT[0]
        self.mean = f"{signal_of(features)}.mean_x"
        self.width = "k" if self.has("tie") or self.has("covariate") else f"{signal_of(features)}.sigma_x"
        self.amount = "sig.yield" if self.has("extended") else "sig.fraction"
        shapes = [self.width * (not self.has("fix")), "bkg.slope_x" * (not self.has("template"))]
        names = [name for name in (self.amount, "bkg.yield" * self.has("extended"), *shapes) if name]
        self.shared = (self.mean, "k", *shared)
        self.free = [(self.mean, 0)]
        for sample in range(len(self.samples)):
            self.free += [(name, sample) for name in names if sample == 0 or name not in self.shared]

    def values_in(self, rows, end=""):
        return np.array([rows[name + end].iloc[sample] for name, sample in self.free])

    def densities(self, values, sample, cumulative=False):
        """At each event, over its bin or up to it, and the events that an extended fit expects."""
        events = self.samples[sample]
        own = {
            name: value
            for (name, of), value in zip(self.free, values, strict=True)
            if of == sample or name in self.shared
        }
        sigma = own.get(self.width, 0.65)
        sigma = (
            sigma**2
            if self.has("tie")
            else sigma * (0.8 + 0.4 * events["z"])
            if self.has("covariate")
            else sigma
        )
        sigma = np.sqrt(
            sigma**2 + RESOLUTION**2 * self.has("conv") + (events["e"] ** 2 if self.has("errors") else 0)
        )
        slope = own.get("bkg.slope_x")
        x = events["x"]
        shapes = [
            (
                lambda at: erfs((at - own[self.mean]) / sigma / sqrt(2)) / 2,
                np.exp(-(((x - own[self.mean]) / sigma) ** 2) / 2) / sigma / sqrt(2 * pi),
            ),
            (lambda at: 3 * np.minimum(at, 1) + 2 * np.maximum(at, 1), np.where(x < 1, 3, 2))
            if slope is None
            else (lambda at: np.exp(slope * at) / slope, np.exp(slope * x)),
        ]
        amounts = [own[self.amount], own.get("bkg.yield", 1 - own[self.amount])]
        total = 0
        for amount, (below, density) in zip(amounts, shapes, strict=True):
            mass = below(HI) - below(LO) - self.has("exclude") * (below(GAP[1]) - below(GAP[0]))
            if cumulative:
                density = below(x) - below(LO)
                density -= self.has("exclude") * (x > GAP[0]) * (below(GAP[1]) - below(GAP[0]))
            elif self.has("binned"):
                density = np.diff(below(EDGES))[np.digitize(x, EDGES) - 1]
            total += amount * density / mass
        return total, sum(amounts) * self.has("extended")

    def weights(self, sample):
        return (
            self.samples[sample]["w" if self.has("weights") else "n"]
            if self.has("weights") or self.has("counts")
            else 1
        )

    def cost(self, values):
        cost = self.has("constrain") * ((values[0] - self.centre) / CONSTRAINT[1]) ** 2 / 2
        for sample in range(len(self.samples)):
            densities, expected = self.densities(values, sample)
            cost += expected - np.sum(self.weights(sample) * np.log(np.maximum(densities, 1e-300)))
        return cost

    def minuit(self, start, steps):
        minuit = iminuit.Minuit(self.cost, start)
        minuit.errordef, minuit.errors, minuit.tol = 0.5, steps, 1e-3
        if self.has("limit"):
            minuit.limits[0] = LIMIT
        return minuit

    def sandwich(self, values, covariance):
        """The weights' scatter, and the constraint's own."""
        middle = np.zeros_like(covariance)
        middle[0, 0] = self.has("constrain") / CONSTRAINT[1] ** 2
        steps = np.diag(1e-3 * np.sqrt(np.diag(covariance)) + 1e-9)
        for sample in range(len(self.samples)):
            ratios = [
                self.densities(values + step, sample)[0] / self.densities(values - step, sample)[0]
                for step in steps
            ]
            scores = np.log(ratios) / (2 * np.diag(steps))[:, None] * self.weights(sample)
            middle += scores @ scores.T
        return covariance @ middle @ covariance


def check_fit(plain, rows):
    has = plain.has
    values, errors = plain.values_in(rows), plain.values_in(rows, "_err")
    assert list(rows["status"]) == ["at_limit" if has("limit") else "ok"] * len(plain.samples)
    inside = slice(has("limit"), None)
    minuit = plain.minuit(values, np.nan_to_num(errors, nan=0.01)).migrad()
    assert minuit.fval == pytest.approx(plain.cost(values), abs=2e-3)
    best = minuit.fval

    minuit.fixed[0] = has("limit")
    inverse = np.array(minuit.hesse().covariance)
    covariance = plain.sandwich(values, inverse) if has("weights") else inverse
    assert errors[inside] == pytest.approx(
        np.sqrt(np.diag(covariance))[inside], rel=0.06 if has("weights") and has("binned") else 0.02
    )
    first, amount = rows.iloc[0], plain.amount
    if has("derive"):
        assert first["twice"] == pytest.approx(2 * values[0])
        assert has("limit") or first["twice_err"] == pytest.approx(2 * errors[0])
    if has("covariances"):
        other = plain.free[2][0]
        found = first.get(f"cov_{amount}__{other}", first.get(f"cov_{other}__{amount}"))
        assert found == pytest.approx(covariance[1, 2], abs=0.03 * errors[1] * errors[2])
    if has("intervals"):
        for end in ("_lo", "_hi"):
            assert profile(plain, values, errors, {1: first[amount + end]}) - best == pytest.approx(
                0.5, abs=0.02
            )
    if has("significance"):
        gain = (profile(plain, values, errors, {1: 0}) - best) * inverse[1, 1] / covariance[1, 1]
        assert first["significance"] == pytest.approx(sqrt(2 * gain), rel=0.01)
    if has("gof"):
        assert first["p_value"] > 1e-4 or has("limit") or has("counts") or has("template")
    if has("bootstrap"):
        assert first[f"{amount}_boot_err"] == pytest.approx(errors[1], rel=0.4)


def profile(plain, values, errors, held):
    minuit = plain.minuit(values, np.nan_to_num(errors, nan=0.01))
    for place, value in held.items():
        minuit.fixto(place, value)
    return minuit.migrad().fval


def pairs_of(features):
    return [pair for pair in combinations(features, 2) if set(pair) not in ALTERNATIVES]


def data_of(features, folder):
    data = EVENTS.drop(columns="x" if "define" in features else "half")
    if "parquet" in features:
        data.to_parquet(data := folder / "events.parquet")
    return data


def one_group(features, rows, events=EVENTS):
    """Its rows of a result, and its events."""
    events = events.query("z<0.8") if "where" in features else events
    events = events[~events["x"].between(*GAP)] if "exclude" in features else events
    if "group_by" in features:
        rows, events = rows[rows["g"] == 1], events[events["g"] == 1]
    if "bin_by" in features:
        rows, events = rows[rows["z_lo"] == 0.5], events[events["z"] >= 0.5]
    return rows, events


def by_sample(features, rows, events):
    """The rows of one parameter set, in the order of the plain likelihood's samples."""
    return rows.set_index("s").loc[events["s"].unique()] if "split_by" in features else rows


@pytest.mark.filterwarnings("ignore:invalid value")  # Minuit tries points that are no model.
@pytest.mark.parametrize("features", pairs_of(FEATURES), ids="+".join)
def test_a_pair(features, tmp_path):
    data = data_of(features, tmp_path)
    if (way_out := REFUSED.get("+".join(features))) is not None:
        with pytest.raises(bellfit.InputError, match=way_out):
            bellfit.fit(data, "x", **options_of(features))
        return
    fits, events = one_group(features, bellfit.fit(data, "x", **options_of(features)).to_pandas())
    check_fit(Plain(features, events), by_sample(features, fits, events))

"""Efficiencies from passing and failing probes, as CMS measures them, beside RooFit."""

import json
import subprocess
from collections.abc import Iterator

import numpy as np

from .commands import bellfit, run
from .joint import fitted, fitting_seconds
from .measure import PEERS, Row, Settings, Timing, require_agreement

MODEL = "-c m --extended --template z=z.csv --model sig:conv(z,res:gauss)+bkg:cmsshape --efficiency sig"
SHAPES = {
    "sig.res.mean_m": -0.3,
    "sig.res.sigma_m": 1.5,
    "bkg.turn_m": 70,
    "bkg.beta": 0.08,
    "bkg.gamma": 0.04,
}
TRUTH = SHAPES | {"bkg.yield": 5000, "sig.yield[1]": 18_000, "sig.yield[0]": 2000}
EFFICIENCY = 0.9


def write_template() -> None:
    """A Z boson in bins of 0.5 GeV."""
    edges = np.linspace(50, 130, 161)
    counts = np.round(1e7 * np.diff(np.arctan((edges - 91.19) / 1.25)))
    np.savetxt(
        "z.csv", np.c_[edges[:-1], edges[1:], counts], delimiter=",", header="lo,hi,count", comments=""
    )


def options_of(option: str) -> str:
    return " ".join(f"{option} {name}={value}" for name, value in TRUTH.items())


STARTS = {"from the truth": options_of("--start"), "one start": "--starts 1", "default starts": ""}


def roofit_rate(settings: Settings, sets: int) -> float | None:
    """It fits the first few sets, from the truth, and takes each bin at its centre."""
    if not (settings.peers and settings.root_python):
        return None
    peer = [
        settings.root_python,
        str(PEERS / "probes_with_roofit.py"),
        "probes.csv",
        "z.csv",
        str(min(sets, 20)),
    ]
    peer += map(str, SHAPES.values())
    study = json.loads(subprocess.run(peer, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    theirs, their_errors = np.transpose(study["efficiencies"])
    ours, errors = (column[::2][: len(theirs)] for column in fitted("sig.efficiency", "sig.efficiency_err"))
    require_agreement("the efficiency", ours, theirs, 0.2 * their_errors, share=0.9)
    require_agreement("its error", errors, their_errors, 0.05 * their_errors, share=0.9)
    return float(len(theirs) / study["seconds"])


def tag_and_probe(settings: Settings) -> Timing:
    sets = settings.size(cuda=1e4, cpu=1500)
    write_template()
    draw = f"--window m=60:120 --binned 60 --split-by pass=1,0 {options_of('--true')} --sets {sets}"
    run(bellfit(settings, f"simulate {MODEL} {draw} -o probes.csv"))
    device = f"--device {settings.device} {'' if settings.cuda else '--threads 1'}"
    data = "probes.csv --counts count --bin-width 1 --group-by set --split-by pass"
    fit = f"fit {data} {MODEL} {device} --verbose -o fits.csv"

    def timing() -> Iterator[Row]:
        theirs = None
        for name, starts in STARTS.items():
            (seconds,) = fitting_seconds(bellfit(settings, f"{fit} {starts}"), runs=3)
            values, errors = fitted("sig.efficiency", "sig.efficiency_err")
            require_agreement("the efficiencies", values, EFFICIENCY, 4 * errors, share=0.99)
            theirs = theirs or roofit_rate(settings, sets)
            target = 50 if name == "from the truth" and not settings.cuda else None
            note = f"{seconds:.2f} s for {sets}; {np.mean(np.isnan(errors)):.2%} failed"
            yield Row(f"tag-and-probe, {name}", "fits/s", sets / seconds, "RooFit", theirs, target, note)

    return timing

"""Binned fits, from tables of simulated histograms, with errors and the default starts."""

import re
from collections.abc import Iterator

import numpy as np

from .commands import bellfit, run
from .joint import fitted
from .measure import Row, Settings, Timing, require_agreement

PEAK = "sig.mean_x=0.1 sig.sigma_x=0.5 sig.yield=500 bkg.slope_x=-0.1 bkg.yield=1500"
# The model, its histogram, the width of a bin, the truth, and the number of histograms on a GPU.
HISTOGRAMS = {
    "peak in 50 bins": ("-c x --model sig:gauss+bkg:exp", "--window x=-5:5 --binned 50", 0.2, PEAK, 3e5),
    "voigt in 50 bins": (
        "-c x --model sig:voigt+bkg:exp --fix sig.width_x=0.3",
        "--window x=-5:5 --binned 50",
        0.2,
        PEAK,
        2e4,
    ),
}


def fitting_rate(settings: Settings, name: str) -> Row:
    """On the CPU, of one core. The time of a few fits, mostly that of loading kernels, is taken off."""
    model, histogram, width, truth, on_gpu = HISTOGRAMS[name]
    count = settings.size(cuda=on_gpu, cpu=on_gpu / 100)
    few = max(count // 100, 1)
    values = " ".join(f"--true {value}" for value in truth.split())
    device = f"--device {settings.device} {'' if settings.cuda else '--threads 1'}"

    def seconds(sets: int) -> float:
        run(bellfit(settings, f"simulate {model} --extended {histogram} {values} --sets {sets} -o bins.csv"))
        options = (
            f"--extended --counts count --bin-width {width} --group-by set {device} --verbose -o fits.csv"
        )
        reports = [run(bellfit(settings, f"fit bins.csv {model} {options}")) for _ in range(3)]
        return float(np.median([float(re.findall(r"fitting.*: ([\d.]+) s", text)[0]) for text in reports]))

    taken = -(seconds(few) - seconds(few + count))
    means, errors = fitted("sig.mean_x", "sig.mean_x_err")
    require_agreement("the means", means, 0.1, 4 * errors, share=0.99)
    return Row(name, "fits/s", count / taken)


def bins(settings: Settings) -> Timing:
    def timing() -> Iterator[Row]:
        for name in HISTOGRAMS:
            yield fitting_rate(settings, name)

    return timing

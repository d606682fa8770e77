"""Runs a RooMCStudy of COUNT toys, and prints its time and each toy's values and errors as JSON.

The arguments are COUNT, the window's two ends, and the true mean, sigma, yield, slope and yield.
"""

import json
import sys
import time

import ROOT

NAMES = ["mean", "sigma", "signal", "slope", "background"]

count = int(sys.argv[1])
lo, hi, mean, sigma, signal, slope, background = sys.argv[2:]
ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
workspace = ROOT.RooWorkspace()
workspace.factory(f"Gaussian::peak(x[{lo},{hi}], mean[{mean},{lo},{hi}], sigma[{sigma},0.001,1])")
workspace.factory(f"Exponential::tail(x, slope[{slope},-20,20])")
workspace.factory(f"SUM::model(signal[{signal},0,1e4] * peak, background[{background},0,1e4] * tail)")
workspace.saveSnapshot("truth", workspace.allVars())


def new_study() -> ROOT.RooMCStudy:
    workspace.loadSnapshot("truth")
    return ROOT.RooMCStudy(
        workspace["model"],
        ROOT.RooArgSet(workspace["x"]),
        ROOT.RooFit.Extended(),
        ROOT.RooFit.Silence(),
        ROOT.RooFit.FitOptions(ROOT.RooFit.EvalBackend("cpu")),
    )


new_study().generateAndFit(5)  # Loads and compiles.
study = new_study()
start = time.perf_counter()
study.generateAndFit(count)
seconds = time.perf_counter() - start

results = study.fitParDataSet()
toys = [
    [(results.get(toy)[name].getVal(), results.get(toy)[name].getError()) for name in NAMES]
    for toy in range(results.numEntries())
]
print(json.dumps({"seconds": seconds, "toys": toys}))

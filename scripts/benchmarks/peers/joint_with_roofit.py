"""Fits the first COUNT sets of a table of set, sample and x by RooSimultaneous, with a shared width.

The arguments are the table and COUNT. It prints the time, and each fit's width and error, as JSON.
"""

import json
import sys
import time

import numpy as np
import ROOT

table, count = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1), int(sys.argv[2])
keys = range(1, int(table[:, 1].max()) + 1)
ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.FATAL)
workspace = ROOT.RooWorkspace()
workspace.factory("x[-5,5]")
workspace.factory("sigma[0.5,0.01,5]")
workspace.factory(f"sample[{','.join(f's{key}={key}' for key in keys)}]")
for key in keys:
    peak = f"signal{key}[100,0,1e4] * Gaussian::peak{key}(x, mean{key}[0,-5,5], sigma)"
    slope = f"background{key}[100,0,1e4] * Exponential::tail{key}(x, slope{key}[-0.1,-5,5])"
    workspace.factory(f"SUM::model{key}({peak}, {slope})")
workspace.factory(f"SIMUL::model(sample, {','.join(f's{key}=model{key}' for key in keys)})")
workspace.saveSnapshot("truth", workspace.allVars())


def events_of(number: int) -> ROOT.RooDataSet:
    _, sample, x = table[table[:, 0] == number].T.copy()
    columns = {"x": x, "sample": sample.astype(np.int32)}
    return ROOT.RooDataSet.from_numpy(columns, [workspace["x"], workspace["sample"]])


def fit(events: ROOT.RooDataSet) -> tuple[float, float]:
    workspace.loadSnapshot("truth")
    workspace["model"].fitTo(events, Extended=True, EvalBackend="cpu", PrintLevel=-1)
    return workspace["sigma"].getVal(), workspace["sigma"].getError()


sets = [events_of(number) for number in range(count)]
fit(sets[0])  # Loads and compiles.
start = time.perf_counter()
widths = [fit(events) for events in sets]
print(json.dumps({"seconds": time.perf_counter() - start, "widths": widths}))

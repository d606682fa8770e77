"""Fits the first COUNT sets of passing and failing histograms by RooSimultaneous and RooFFTConvPdf.

The arguments are the table, the template, COUNT, and the true mean, sigma, turn, beta and gamma. It prints
the time, and each fit's efficiency and error, as JSON.
"""

import json
import sys
import time

import numpy as np
import ROOT

CACHE_BINS = 480  # The fewest whose points meet the template's edges, and that resolve the Gaussian well.

table = np.genfromtxt(sys.argv[1], delimiter=",", names=True, deletechars="", excludelist=[])
lo, hi, heights = np.loadtxt(sys.argv[2], delimiter=",", skiprows=1).T
count = int(sys.argv[3])
mean, sigma, turn, beta, gamma = sys.argv[4:]
ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.FATAL)
workspace = ROOT.RooWorkspace()
workspace.factory("m[60,120]")
workspace.factory("sample[passing=1,failing=0]")
workspace.factory("efficiency[0.9,0,1]")
workspace.factory("total[20000,0,1e6]")
mass = workspace["m"]
mass.setBins(60)
mass.setBins(CACHE_BINS, "cache")
wide = ROOT.RooRealVar("wide", "", lo[0], hi[-1])
histogram = ROOT.RooDataHist.from_numpy(heights, [wide], bins=[len(lo)], ranges=[(lo[0], hi[-1])])
workspace.Import(ROOT.RooHistPdf("z", "", [mass], [wide], histogram))
for key, share in ("passing", "@0"), ("failing", "(1-@0)"):
    workspace.factory(f"Gaussian::resolution_{key}(m, mean_{key}[{mean},-5,5], sigma_{key}[{sigma},0.3,6])")
    workspace.factory(f"FCONV::peak_{key}(m, z, resolution_{key})")
    shape = f"turn_{key}[{turn},40,100], beta_{key}[{beta},0.01,0.5], gamma_{key}[{gamma},-0.1,0.2]"
    workspace.factory(f"EXPR::fall_{key}('erfc((@1-@0)*@2)*exp(-@3*(@0-90))', m, {shape})")
    workspace.factory(f"expr::signal_{key}('{share}*@1', efficiency, total)")
    workspace.factory(f"SUM::{key}_model(signal_{key} * peak_{key}, rest_{key}[5000,0,1e6] * fall_{key})")
workspace.factory("SIMUL::model(sample, passing=passing_model, failing=failing_model)")
workspace.saveSnapshot("truth", workspace.allVars())


def bins_of(number: int) -> ROOT.RooDataHist:
    both = ROOT.RooDataHist("probes", "", [mass, workspace["sample"]])
    for _, key, centre, _, _, content in table[table["set"] == number]:
        mass.setVal(centre)
        workspace["sample"].setIndex(int(key))
        both.add([mass, workspace["sample"]], content)
    return both


def fit(bins: ROOT.RooDataHist) -> tuple[float, float]:
    workspace.loadSnapshot("truth")
    workspace["model"].fitTo(bins, Extended=True, EvalBackend="cpu", PrintLevel=-1, SumW2Error=False)
    return workspace["efficiency"].getVal(), workspace["efficiency"].getError()


sets = [bins_of(number) for number in range(count)]
fit(sets[0])  # Loads and compiles.
start = time.perf_counter()
efficiencies = [fit(bins) for bins in sets]
print(json.dumps({"seconds": time.perf_counter() - start, "efficiencies": efficiencies}))

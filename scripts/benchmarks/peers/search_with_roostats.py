"""A Gaussian on an exponential, by RooStats' AsymptoticCalculator at each of some means.

The arguments are the table, the width and the means. It prints the time, and for each mean the significance,
the limit and the five expected ones, as JSON. The yield is scanned at ten points that just span those limits.
"""

import json
import sys
import time

import numpy as np
import ROOT

POINTS = 10
BANDS = (-2, -1, 0, 1, 2)

ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.FATAL)
ROOT.RooStats.AsymptoticCalculator.SetPrintLevel(-1)
ROOT.Math.MinimizerOptions.SetDefaultStrategy(0)
workspace = ROOT.RooWorkspace()
peak = f"signal[0,-500,2000] * Gaussian::peak(x[-5,5], mean[0], sigma[{sys.argv[2]}])"
workspace.factory(f"SUM::model({peak}, background[1500,0,1e4] * Exponential::tail(x, slope[-0.1,-5,5]))")
workspace["x"].setBins(200)  # of the Asimov set
events = ROOT.RooDataSet.from_numpy(
    {"x": np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)[:, -1].copy()}, [workspace["x"]]
)
signal = workspace["signal"]


def hypothesis(name: str, value: float) -> ROOT.RooStats.ModelConfig:
    config = ROOT.RooStats.ModelConfig(name, workspace)
    config.SetPdf("model")
    config.SetObservables("x")
    config.SetParametersOfInterest("signal")
    config.SetNuisanceParameters("background,slope")
    signal.setVal(value)
    config.SetSnapshot(ROOT.RooArgSet(signal))
    return config


def search(
    mean: float, with_signal: ROOT.RooStats.ModelConfig, without: ROOT.RooStats.ModelConfig
) -> list[float]:
    workspace["mean"].setVal(mean)
    signal.setMin(-500)
    best = workspace["model"].fitTo(events, Extended=True, PrintLevel=-1, Save=True)
    value, error = signal.getVal(), signal.getError()
    signal.setVal(0)
    signal.setConstant(True)
    null = workspace["model"].fitTo(events, Extended=True, PrintLevel=-1, Save=True, Hesse=False)
    signal.setConstant(False)
    signal.setMin(0)  # which chooses q-tilde
    calculator = ROOT.RooStats.AsymptoticCalculator(events, without, with_signal)
    calculator.SetOneSided(True)
    inverter = ROOT.RooStats.HypoTestInverter(calculator)
    inverter.SetConfidenceLevel(0.95)
    inverter.UseCLs(True)
    inverter.SetFixedScan(POINTS, 0.6 * error, max(4.2 * error, value + 2.2 * error))
    limits = inverter.GetInterval()
    limits.SetInterpolationOption(limits.kSpline)
    significance = np.copysign(np.sqrt(2 * max(null.minNll() - best.minNll(), 0)), value)
    return [significance, limits.UpperLimit(), *(limits.GetExpectedUpperLimit(band) for band in BANDS)]


models = hypothesis("with", 50), hypothesis("without", 0)
search(0, *models)  # Loads and compiles.
start = time.perf_counter()
rows = [search(float(mean), *models) for mean in sys.argv[3:]]
print(json.dumps({"seconds": time.perf_counter() - start, "rows": rows}))

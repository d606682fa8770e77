"""Runs a RooMCStudy of COUNT toys, and prints its time and each toy's values and errors as JSON.

The arguments are COUNT, the free parameters' names with commas, and the workspace's factory commands. Those
define `x` and `model`, with the parameters at their true values.
"""

import json
import sys
import time

import ROOT

count, names = int(sys.argv[1]), sys.argv[2].split(",")
ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.FATAL)
workspace = ROOT.RooWorkspace()
for command in sys.argv[3:]:
    workspace.factory(command)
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
    [(results.get(toy)[name].getVal(), results.get(toy)[name].getError()) for name in names]
    for toy in range(results.numEntries())
]
print(json.dumps({"seconds": seconds, "toys": toys}))

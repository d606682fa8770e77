"""RooFit as a peer, in a Python of its own."""

import json
import subprocess
from collections.abc import Sequence

import numpy as np

from .measure import PEERS, Array, Settings, require_agreement


def roofit_rate(
    settings: Settings, factory: Sequence[str], names: Sequence[str], values: Array, errors: Array
) -> float | None:
    """Toys a second. Ours are [parameter][toy]; the toys differ, so the medians are compared."""
    if not (settings.peers and settings.root_python):
        return None
    count = max(30, int(300 * settings.scale))
    arguments = [
        settings.root_python,
        str(PEERS / "toys_with_roofit.py"),
        str(count),
        ",".join(names),
        *factory,
    ]
    study = json.loads(subprocess.run(arguments, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    their_values, their_errors = np.median(study["toys"], axis=0).T
    scatter = their_errors / np.sqrt(count)
    require_agreement("median values", np.nanmedian(values, 1), their_values, 6 * scatter)
    require_agreement("median errors", np.nanmedian(errors, 1), their_errors, 1.5 * scatter)
    return float(count / study["seconds"])

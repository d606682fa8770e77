"""The `bellfit` command: the C++ program, with the formats that this package lends it."""

import os
import sys

from . import _core


def main() -> int:
    # The readers import NumPy, whose idle threads would spin on the cores that the reading needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return _core.main(list(map(os.fsencode, sys.argv)))


if __name__ == "__main__":
    sys.exit(main())

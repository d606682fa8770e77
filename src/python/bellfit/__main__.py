"""The `bellfit` command: the C++ program, with the formats that this package lends it."""

import os
import sys

from . import _core


def main() -> int:
    return _core.main(list(map(os.fsencode, sys.argv)))


if __name__ == "__main__":
    sys.exit(main())
